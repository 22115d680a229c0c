// Host memory that the program has registered, so that kernels can use it at its own addresses.
//
// The simulator cannot reach this process's memory, so kernels work on a copy. That is brought up
// to date before each launch, and what a kernel changed is written back after it.
#pragma once

#include <cstdint>

namespace rocsmith {

void copy_registered_memory_in();
void copy_registered_memory_out();

// `address` is the start of a registered range.
void unregister_memory(uint64_t address);

}  // namespace rocsmith
