// Launches.
#include "launch.hpp"

#include <hip/hip_ext.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "../common/bytes.hpp"
#include "device.hpp"
#include "event.hpp"
#include "grid.hpp"
#include "hostcall.hpp"
#include "module.hpp"
#include "occupancy.hpp"
#include "registered.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

// What stands between <<< and >>>.
struct Configuration {
  dim3 blocks;
  dim3 workgroup;
  size_t dynamic_lds;
  hipStream_t stream;
};

// A stack, since an argument of one launch may launch too. It has no destructor, because a static
// object's may launch after the thread's own have run.
thread_local std::array<Configuration, 16> configurations;
thread_local size_t configuration_count = 0;

// One pointer for each argument.
std::string pack(const Kernel& kernel, void** arguments) {
  require(arguments != nullptr || kernel.arguments.empty());
  std::string packed;
  for (const auto& [offset, size] : kernel.arguments) {
    packed.resize(std::max<size_t>(packed.size(), offset + size));
    std::memcpy(&packed[offset], *arguments++, size);
  }
  return packed;
}

// Either that, or a block which is already packed. HIP takes its two keys in this order alone.
std::string pack(const Kernel& kernel, void** arguments, void** extra) {
  if (extra == nullptr) return pack(kernel, arguments);
  require(arguments == nullptr && extra[0] == HIP_LAUNCH_PARAM_BUFFER_POINTER &&
          extra[2] == HIP_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == HIP_LAUNCH_PARAM_END);
  const auto* block = static_cast<const char*>(extra[1]);
  const auto* size = static_cast<const size_t*>(extra[3]);
  require(size != nullptr && (block != nullptr || *size == 0));
  return {block, block + *size};
}

Launch prepare(const Kernel& kernel, const Grid& asked, size_t dynamic_lds, void** arguments,
               void** extra) {
  const Grid grid = checked_grid(asked, kernel, dynamic_lds);
  Launch launch{kernel.module, kernel.name, grid, dynamic_lds, pack(kernel, arguments, extra)};
  launch.stack_bytes = settings(kernel.device).stack_bytes;
  if (kernel.calls_host) launch.hostcall_buffer = hostcall_buffer();
  if (kernel.uses_heap) launch.heap = heap_of(kernel.device);
  return launch;
}

void execute(const Launch& launch, int device) {
  copy_registered_memory_in();
  if (launch.hostcall_buffer == 0) {
    run(launch);
  } else {
    run_with_hostcalls(launch, device);
  }
  copy_registered_memory_out();
}

Work work_of(Launch launch, int device) {
  return [launch = std::move(launch), device] { execute(launch, device); };
}

void require_stream_for(const Kernel& kernel, hipStream_t stream) {
  require(is_stream(stream));
  if (find_stream(stream).device != kernel.device) {
    fail(hipErrorInvalidDevice, kernel.name + " was loaded on another device than its stream's");
  }
}

void launch(const Kernel& kernel, const Grid& grid, size_t dynamic_lds, hipStream_t stream,
            void** arguments, void** extra) {
  require_stream_for(kernel, stream);
  submit(stream, {hipGraphNodeTypeKernel},
         work_of(prepare(kernel, grid, dynamic_lds, arguments, extra), kernel.device));
}

void launch_embedded(const void* stub, const Configuration& c, void** arguments) {
  require(is_stream(c.stream));
  const int device = find_stream(c.stream).device;
  const Kernel& kernel = the<Kernels>()[registered_kernel(stub, device)];
  launch(kernel, grid_of_embedded_launch(c.blocks, c.workgroup, device), c.dynamic_lds, c.stream,
         arguments, nullptr);
}

// What the device library reads for `grid.sync()`. The first five are for grids on several GPUs.
struct GridSync {
  uint64_t shared_barrier;
  uint32_t grid_number, grid_count;
  uint64_t work_items_before, all_work_items;
  uint64_t barrier;
  uint32_t workgroups;
};

void launch_cooperatively(const Kernel& kernel, const Grid& grid, size_t dynamic_lds,
                          hipStream_t stream, void** arguments) {
  require_stream_for(kernel, stream);
  Launch prepared = prepare(kernel, grid, dynamic_lds, arguments, nullptr);
  if (properties(kernel.device).cooperativeLaunch == 0) {
    fail(hipErrorLaunchFailure, "this GPU has no cooperative launches");
  }
  const uint64_t most = fullest_grid(kernel, grid.workgroup_size(), dynamic_lds).workgroups;
  if (grid.workgroups() > most) {
    fail(hipErrorCooperativeLaunchTooLarge,
         "the GPU holds " + std::to_string(most) + " such workgroups at once");
  }
  // Launches run one at a time, so they can all have the same one.
  static const uint64_t state = allocate_on_host(sizeof(GridSync), "the grid's barrier");
  prepared.grid_sync = state;
  submit(stream, {hipGraphNodeTypeKernel}, [prepared, device = kernel.device] {
    auto& sync = *static_cast<GridSync*>(pointer_to(prepared.grid_sync)) = {};
    sync.workgroups = static_cast<uint32_t>(prepared.grid.workgroups());
    execute(prepared, device);
  });
}

template <typename Body>
void between_events(hipEvent_t start, hipEvent_t stop, hipStream_t stream, unsigned flags,
                    Body body) {
  // Running in order is one of the orders that this flag allows.
  require_flags(flags, hipExtAnyOrderLaunch);
  if (start != nullptr) record_event(start, stream);
  body();
  if (stop != nullptr) record_event(stop, stream);
}

}  // namespace

Work launch_work(const hipKernelNodeParams& p) {
  const Kernel& kernel = stub_or_kernel(p.func);
  const Grid grid = grid_of_32_bits(p.gridDim, p.blockDim);
  return work_of(prepare(kernel, grid, p.sharedMemBytes, p.kernelParams, p.extra), kernel.device);
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t __hipPushCallConfiguration(dim3 blocks, dim3 workgroup, size_t dynamic_lds,
                                      hipStream_t stream) {
  return api([&] {
    if (configuration_count == configurations.size()) unmodelled("launches nested this deeply");
    configurations[configuration_count++] = {blocks, workgroup, dynamic_lds, stream};
  });
}

hipError_t __hipPopCallConfiguration(dim3* blocks, dim3* workgroup, size_t* dynamic_lds,
                                     hipStream_t* stream) {
  if (configuration_count == 0) return hipErrorMissingConfiguration;
  const Configuration& top = configurations[--configuration_count];
  *blocks = top.blocks;
  *workgroup = top.workgroup;
  *dynamic_lds = top.dynamic_lds;
  *stream = top.stream;
  return hipSuccess;
}

hipError_t hipLaunchKernel(const void* stub, dim3 blocks, dim3 workgroup, void** arguments,
                           size_t dynamic_lds, hipStream_t stream) {
  return api([&] { launch_embedded(stub, {blocks, workgroup, dynamic_lds, stream}, arguments); });
}

hipError_t hipExtLaunchKernel(const void* stub, dim3 blocks, dim3 workgroup, void** arguments,
                              size_t dynamic_lds, hipStream_t stream, hipEvent_t start,
                              hipEvent_t stop, int flags) {
  return api([&] {
    between_events(start, stop, stream, flags, [&] {
      launch_embedded(stub, {blocks, workgroup, dynamic_lds, stream}, arguments);
    });
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks_x, unsigned blocks_y,
                                 unsigned blocks_z, unsigned x, unsigned y, unsigned z,
                                 unsigned dynamic_lds, hipStream_t stream, void** arguments,
                                 void** extra) {
  return api([&] {
    const Kernel& kernel = the<Kernels>()[function];
    launch(kernel, grid_of_module_launch({blocks_x, blocks_y, blocks_z}, {x, y, z}), dynamic_lds,
           stream, arguments, extra);
  });
}

// Unlike the others, this one takes its grid in work-items.
hipError_t hipExtModuleLaunchKernel(hipFunction_t function, uint32_t grid_x, uint32_t grid_y,
                                    uint32_t grid_z, uint32_t x, uint32_t y, uint32_t z,
                                    size_t dynamic_lds, hipStream_t stream, void** arguments,
                                    void** extra, hipEvent_t start, hipEvent_t stop,
                                    uint32_t flags) {
  return api([&] {
    const Kernel& kernel = the<Kernels>()[function];
    between_events(start, stop, stream, flags, [&] {
      launch(kernel, grid_in_work_items({grid_x, grid_y, grid_z}, {x, y, z}), dynamic_lds, stream,
             arguments, extra);
    });
  });
}

hipError_t hipLaunchCooperativeKernel(const void* stub, dim3 blocks, dim3 workgroup,
                                      void** arguments, unsigned dynamic_lds, hipStream_t stream) {
  return api([&] {
    const int device = find_stream(stream).device;
    const Kernel& kernel = the<Kernels>()[registered_kernel(stub, device)];
    const Grid grid = grid_of_cooperative_launch(blocks, workgroup);
    require(dynamic_lds <= gpu(device).lds_bytes, hipErrorCooperativeLaunchTooLarge);
    launch_cooperatively(kernel, grid, dynamic_lds, stream, arguments);
  });
}

hipError_t hipModuleLaunchCooperativeKernel(hipFunction_t function, unsigned blocks_x,
                                            unsigned blocks_y, unsigned blocks_z, unsigned x,
                                            unsigned y, unsigned z, unsigned dynamic_lds,
                                            hipStream_t stream, void** arguments) {
  return api([&] {
    launch_cooperatively(the<Kernels>()[function],
                         grid_of_32_bits({blocks_x, blocks_y, blocks_z}, {x, y, z}), dynamic_lds,
                         stream, arguments);
  });
}
