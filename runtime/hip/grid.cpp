#include "grid.hpp"

#include <algorithm>
#include <string>

namespace rocsmith {
namespace {

using Sides = std::array<uint64_t, 3>;

constexpr uint64_t kMostWorkItems = 1024;
// What a workgroup ID of 16 bits can count.
constexpr uint64_t kMostBlocksInYOrZ = 65536;

// Successive releases moved these mistakes from one status to the other.
constexpr hipError_t kEmptyWorkgroup =
    HIP_VERSION_MAJOR >= 6 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;
constexpr hipError_t kEmptyGridOrLargeWorkgroup =
    HIP_VERSION_MAJOR >= 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;

bool has_zero(const Sides& sides) { return std::count(sides.begin(), sides.end(), 0) != 0; }

bool is_too_large(const Sides& workgroup) {
  // With each side bounded, the product cannot overflow.
  return *std::max_element(workgroup.begin(), workgroup.end()) > kMostWorkItems ||
         workgroup[0] * workgroup[1] * workgroup[2] > kMostWorkItems;
}

Grid grid_in_blocks(dim3 blocks, dim3 workgroup) {
  return {{uint64_t{blocks.x} * workgroup.x, uint64_t{blocks.y} * workgroup.y,
           uint64_t{blocks.z} * workgroup.z},
          {workgroup.x, workgroup.y, workgroup.z}};
}

void require_32_bits(const Grid& grid, hipError_t otherwise) {
  if (*std::max_element(grid.size.begin(), grid.size.end()) > UINT32_MAX) {
    fail(otherwise, "a side of the grid has 2^32 work-items or more");
  }
}

}  // namespace

Grid grid_of_embedded_launch(dim3 blocks, dim3 workgroup, int device) {
  if (std::max(blocks.y, blocks.z) > kMostBlocksInYOrZ && gpu(device).generation >= 12) {
    fail(hipErrorInvalidConfiguration, "this GPU takes at most 65536 workgroups in y and in z");
  }
  return grid_of_32_bits(blocks, workgroup);
}

Grid grid_of_cooperative_launch(dim3 blocks, dim3 workgroup) {
  const Grid grid = grid_of_32_bits(blocks, workgroup);
  require(!is_too_large(grid.workgroup), hipErrorInvalidConfiguration);
  return grid;
}

Grid grid_of_32_bits(dim3 blocks, dim3 workgroup) {
  const Grid grid = grid_in_blocks(blocks, workgroup);
  require_32_bits(grid, hipErrorInvalidConfiguration);
  return grid;
}

Grid grid_of_module_launch(dim3 blocks, dim3 workgroup) {
  const Grid grid = grid_in_blocks(blocks, workgroup);
  if (HIP_VERSION_MAJOR >= 7) {
    require_32_bits(grid, hipErrorInvalidValue);
    require(!has_zero(grid.size) && !is_too_large(grid.workgroup));
    return grid;
  }
  const uint64_t most = HIP_VERSION_MAJOR == 6 ? kMostBlocksInYOrZ : INT32_MAX;
  if (blocks.x > INT32_MAX || std::max(blocks.y, blocks.z) > most) {
    fail(hipErrorInvalidValue, "the grid has more workgroups than this call takes");
  }
  require_32_bits(grid, hipErrorInvalidConfiguration);
  return grid;
}

Grid grid_in_work_items(dim3 size, dim3 workgroup) {
  return {{size.x, size.y, size.z}, {workgroup.x, workgroup.y, workgroup.z}};
}

Grid checked_grid(Grid grid, const Kernel& kernel, size_t dynamic_lds) {
  require(!has_zero(grid.size), kEmptyGridOrLargeWorkgroup);
  require(!has_zero(grid.workgroup), kEmptyWorkgroup);
  if (dynamic_lds > gpu(kernel.device).lds_bytes)
    fail(hipErrorInvalidValue, "the GPU has less LDS than that");
  if (is_too_large(grid.workgroup)) {
    fail(kEmptyGridOrLargeWorkgroup, "a workgroup has at most 1024 work-items");
  }
  if (grid.workgroup_size() > kernel.max_workgroup_size) {
    fail(hipErrorLaunchFailure, "the launch bounds of " + kernel.name + " allow " +
                                    std::to_string(kernel.max_workgroup_size) + " work-items");
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    grid.workgroup[axis] = std::min(grid.workgroup[axis], grid.size[axis]);
    if (kernel.needs_whole_workgroups && grid.size[axis] % grid.workgroup[axis] != 0) {
      fail(hipErrorInvalidValue, kernel.name + " needs a grid that is a multiple of its workgroup");
    }
  }
  return grid;
}

}  // namespace rocsmith
