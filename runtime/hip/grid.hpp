// The shape of a launch, and what each release of HIP refuses in one, with which status.
#pragma once

#include "module.hpp"

namespace rocsmith {

// Each of these is the grid of one kind of entry point, once that has made its own checks.
Grid grid_of_embedded_launch(dim3 blocks, dim3 workgroup, int device);
Grid grid_of_cooperative_launch(dim3 blocks, dim3 workgroup);
Grid grid_of_32_bits(dim3 blocks, dim3 workgroup);
Grid grid_of_module_launch(dim3 blocks, dim3 workgroup);
Grid grid_in_work_items(dim3 size, dim3 workgroup);

// Makes the checks that all entry points share, and gives the grid as the GPU gets it.
Grid checked_grid(Grid grid, const Kernel& kernel, size_t dynamic_lds);

}  // namespace rocsmith
