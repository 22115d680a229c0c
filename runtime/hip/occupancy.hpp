#pragma once

#include "module.hpp"

namespace rocsmith {

struct FullestGrid {
  uint64_t workgroup_size;
  uint64_t workgroups;
};

// The largest workgroup within `limit` that fits a multiprocessor, and how many the GPU holds.
FullestGrid fullest_grid(const Kernel& kernel, uint64_t limit, size_t dynamic_lds);

}  // namespace rocsmith
