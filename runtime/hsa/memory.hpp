#pragma once

#include <cstdint>

namespace rocsmith {

struct Allocation {
  uint64_t start = 0;
  uint64_t size = 0;
};

// The allocation from hsa_memory_allocate that holds `address`, or an empty one.
Allocation allocation_holding(uint64_t address);

}  // namespace rocsmith
