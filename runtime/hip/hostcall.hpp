// Serves the calls that a kernel's `printf`, `assert` and `malloc` make to the host.
//
// A wave takes a packet from a free list in shared memory, fills it, pushes it on a ready list and
// spins until the host has answered in the same packet. AMD's device library fixes the layout.
#pragma once

#include "../common/kernel.hpp"

namespace rocsmith {

// The addresses for a kernel's hidden arguments. Both allocate on first use.
uint64_t hostcall_buffer();
uint64_t heap_of(int device);

// Runs a kernel to its end, and answers its calls on this thread.
void run_with_hostcalls(const Launch& launch, int device);

}  // namespace rocsmith
