// The largest cooperative launch that the GPU takes, and what limits it.
#include "check.hpp"

// It needs HIP's main header first.
#include <hip/hip_cooperative_groups.h>

namespace {

constexpr int kWorkgroup = 256;

// Each workgroup takes the value of the next one, twice. Without the barriers it would get the old.
__global__ void rotate(int* values) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  if (threadIdx.x == 0) values[blockIdx.x] = static_cast<int>(blockIdx.x);
  for (int round = 0; round < 2; ++round) {
    grid.sync();
    const int next = values[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (threadIdx.x == 0) values[blockIdx.x] = next;
  }
}

__global__ __launch_bounds__(kWorkgroup) void many_registers() { asm volatile("" ::: "v99"); }

template <typename Kernel>
int active_blocks(Kernel kernel, size_t lds) {
  int count = -1;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&count, kernel, kWorkgroup, lds));
  return count;
}

}  // namespace

int main() {
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  CHECK(properties.cooperativeLaunch == 1);
  constexpr size_t kLds = 30000;
  std::printf("%d by waves, %d by LDS, %d by registers\n", active_blocks(rotate, 0),
              active_blocks(rotate, kLds), active_blocks(many_registers, 0));

  const int blocks = active_blocks(rotate, kLds) * properties.multiProcessorCount;
  // NOLINTNEXTLINE(misc-const-correctness): the kernel writes it.
  int* values = upload(Ints(blocks + 1, -1));
  void* arguments[] = {static_cast<void*>(&values)};
  FAILS(hipErrorCooperativeLaunchTooLarge,
        hipLaunchCooperativeKernel(rotate, blocks + 1, kWorkgroup, arguments, kLds, nullptr));
  OK(hipLaunchCooperativeKernel(rotate, blocks, kWorkgroup, arguments, kLds, nullptr));
  const Ints rotated = download(values, blocks);
  for (int i = 0; i < blocks; ++i) CHECK(rotated[i] == (i + 2) % blocks);
}
