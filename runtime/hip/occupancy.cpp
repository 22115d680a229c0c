// How many workgroups a GPU holds at once, as HIP counts. It ignores a kernel's launch bounds.
#include "occupancy.hpp"

#include <algorithm>
#include <climits>

namespace rocsmith {
namespace {

constexpr uint64_t kLargestWorkgroup = 1024;
constexpr uint64_t kSgprGranule = 16;

// From generation 10 on, a kernel can keep each workgroup to one compute unit of a pair.
bool uses_half_a_multiprocessor(const Kernel& kernel) {
  return gpu(kernel.device).generation >= 10 && !kernel.spans_two_compute_units;
}

// The work-items for which the SIMDs that one workgroup can use have registers.
uint64_t resident_work_items(const Kernel& kernel) {
  const Gpu& device = gpu(kernel.device);
  uint64_t waves = device.generation >= 10 ? 16 : 8;
  if (kernel.vgprs != 0 && device.simd_vgprs != 0) {
    // A wave of twice the default size takes two registers for each that it names.
    const uint64_t vgprs =
        kernel.vgprs * std::max<uint64_t>(kernel.wave_size / device.wave_size, 1);
    waves = std::min(waves, device.simd_vgprs / round_up(vgprs, device.vgpr_granule));
  }
  if (kernel.sgprs != 0 && device.simd_sgprs != 0) {
    waves = std::min(waves, device.simd_sgprs / round_up(kernel.sgprs, kSgprGranule));
  }
  require(waves != 0, hipErrorUnknown);
  return (uses_half_a_multiprocessor(kernel) ? 2 : 4) * waves * kernel.wave_size;
}

uint64_t resident_workgroups(const Kernel& kernel, uint64_t size, size_t dynamic_lds) {
  const uint64_t lds = kernel.lds_bytes + std::min<size_t>(dynamic_lds, INT_MAX);
  return std::min(resident_work_items(kernel) / round_up(size, kernel.wave_size),
                  gpu(kernel.device).lds_bytes / std::max<uint64_t>(lds, 1));
}

void put_active_blocks(int* count, hipFunction_t function, int size, size_t dynamic_lds) {
  const Kernel& kernel = the<Kernels>()[function];
  require(size > 0);
  const bool too_large = static_cast<uint64_t>(size) > kLargestWorkgroup;
  put(count, too_large ? 0 : resident_workgroups(kernel, size, dynamic_lds));
}

void put_fullest_grid(int* blocks, int* size, hipFunction_t function, size_t dynamic_lds,
                      int limit) {
  const FullestGrid grid =
      fullest_grid(the<Kernels>()[function], limit > 0 ? limit : kLargestWorkgroup, dynamic_lds);
  put(blocks, grid.workgroups);
  put(size, grid.workgroup_size);
}

}  // namespace

FullestGrid fullest_grid(const Kernel& kernel, uint64_t limit, size_t dynamic_lds) {
  const uint64_t size = std::min(round_up(std::min(limit, kLargestWorkgroup), kernel.wave_size),
                                 resident_work_items(kernel));
  const Gpu& device = gpu(kernel.device);
  const uint64_t units = device.multiprocessors * (uses_half_a_multiprocessor(kernel) ? 2 : 1);
  return {size, units * resident_workgroups(kernel, size, dynamic_lds)};
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* count, hipFunction_t function,
                                                              int size, size_t dynamic_lds) {
  return api([&] { put_active_blocks(count, function, size, dynamic_lds); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const void* stub, int size,
                                                        size_t dynamic_lds) {
  return api([&] { put_active_blocks(count, registered_kernel(stub), size, dynamic_lds); });
}

hipError_t hipModuleOccupancyMaxPotentialBlockSize(int* blocks, int* size, hipFunction_t function,
                                                   size_t dynamic_lds, int limit) {
  return api([&] { put_fullest_grid(blocks, size, function, dynamic_lds, limit); });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* blocks, int* size, const void* stub,
                                             size_t dynamic_lds, int limit) {
  return api([&] { put_fullest_grid(blocks, size, registered_kernel(stub), dynamic_lds, limit); });
}
