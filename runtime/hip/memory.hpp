// Allocations, as HIP sees them. The simulator holds their bytes and checks their bounds.
#pragma once

#include <memory>

#include "api.hpp"

namespace rocsmith {

// A pool caches nothing: every allocation is new memory, so a use after its free is caught.
struct Pool {
  int device = 0;
  uint64_t used = 0;
  uint64_t most_used = 0;
  uint64_t release_threshold = 0;
};

struct Allocation {
  hipMemoryType type;
  size_t size;
  unsigned flags = 0;
  std::shared_ptr<Pool> pool = nullptr;
  int device = current_device();
  // A graph keeps the address for its next replay, also while the memory does not exist.
  bool held_by_graph = false;
  bool mapped = true;
  // It is the program's own memory, from hipHostRegister.
  bool registered = false;
};

using Allocations = std::map<uint64_t, Allocation>;

// An empty allocation is the null pointer.
void* allocate(const Allocation& allocation);

// Makes the memory at an address that a graph holds exist, or cease to. The simulator keeps the
// address meanwhile, so it catches a kernel that reads there, but not one that writes.
void set_mapped(uint64_t address, bool mapped);

// Fails if `address` is a graph's, and does not exist now.
void require_mapped(uint64_t address);

// Fails unless `pointer` is null or the start of an allocation.
void release(const void* pointer);

void free_all_memory(int device);

}  // namespace rocsmith
