// Launches, and questions about a kernel's resources.
#include "launch.hpp"

#include <hip/hip_ext.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "device.hpp"
#include "event.hpp"
#include "grid.hpp"
#include "module.hpp"
#include "stream.hpp"
#include "transport.hpp"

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

Work prepare(const Kernel& kernel, const Grid& asked, size_t dynamic_lds, void** arguments,
             void** extra) {
  const auto [size, workgroup] = checked_grid(asked, kernel, dynamic_lds);
  const std::vector<uint64_t> words = {kernel.module, size[0],      size[1],
                                       size[2],       workgroup[0], workgroup[1],
                                       workgroup[2],  dynamic_lds,  kernel.name.size()};
  const std::string bytes = kernel.name + pack(kernel, arguments, extra);
  return [words, bytes] { ask(Request::kLaunch, words, bytes); };
}

void launch(const Kernel& kernel, const Grid& grid, size_t dynamic_lds, hipStream_t stream,
            void** arguments, void** extra) {
  require(is_stream(stream));
  submit(stream, {hipGraphNodeTypeKernel}, prepare(kernel, grid, dynamic_lds, arguments, extra));
}

// For the calls that take a module's kernel as well as a host stub.
Kernel& stub_or_kernel(const void* function) {
  auto* handle = static_cast<hipFunction_t>(pointer_to(address_of(function)));
  return the<Kernels>()[the<Kernels>().live.count(handle) == 1 ? handle
                                                               : registered_kernel(function)];
}

void launch_embedded(const void* stub, const Configuration& c, void** arguments) {
  const Kernel& kernel = the<Kernels>()[registered_kernel(stub)];
  launch(kernel, grid_of_embedded_launch(c.blocks, c.workgroup), c.dynamic_lds, c.stream, arguments,
         nullptr);
}

template <typename Launch>
void between_events(hipEvent_t start, hipEvent_t stop, hipStream_t stream, unsigned flags,
                    Launch body) {
  // Running in order is one of the orders that this flag allows.
  require_flags(flags, hipExtAnyOrderLaunch);
  if (start != nullptr) record_event(start, stream);
  body();
  if (stop != nullptr) record_event(stop, stream);
}

// By work-items and LDS. The register file is not modelled, so a GPU may hold fewer.
int resident_workgroups(hipFunction_t function, int workgroup_size, size_t dynamic_lds) {
  const Kernel& kernel = the<Kernels>()[function];
  require(workgroup_size > 0);
  const hipDeviceProp_t p = properties(0);
  // HIP does not look at the kernel's launch bounds here.
  if (workgroup_size > p.maxThreadsPerBlock) return 0;
  // It counts on 8 waves of 64 for each of four SIMDs, or on 16 of 32.
  constexpr int kResidentWorkItems = 2048;
  const int waves = (workgroup_size + p.warpSize - 1) / p.warpSize;
  const size_t lds = std::max<size_t>(kernel.lds_bytes + dynamic_lds, 1);
  return std::min(kResidentWorkItems / p.warpSize / waves,
                  static_cast<int>(p.maxSharedMemoryPerMultiProcessor / lds));
}

hipFuncAttributes attributes_of(hipFunction_t function) {
  const Kernel& kernel = the<Kernels>()[function];
  hipFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.lds_bytes;
  attributes.localSizeBytes = kernel.scratch_bytes;
  attributes.numRegs = static_cast<int>(kernel.vgprs);
  attributes.maxThreadsPerBlock = static_cast<int>(kernel.max_workgroup_size);
  attributes.maxDynamicSharedSizeBytes =
      kernel.max_dynamic_lds.value_or(static_cast<int>(gpu().lds_bytes - kernel.lds_bytes));
  const hipDeviceProp_t p = properties(0);
  attributes.binaryVersion = attributes.ptxVersion = (p.major * 10) + p.minor;
  return attributes;
}

}  // namespace

Work launch_work(const hipKernelNodeParams& p) {
  return prepare(stub_or_kernel(p.func), grid_of_embedded_launch(p.gridDim, p.blockDim),
                 p.sharedMemBytes, p.kernelParams, p.extra);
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

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* stub) {
  return api([&] { put(attributes, attributes_of(registered_kernel(stub))); });
}

hipError_t hipFuncSetAttribute(const void* function, hipFuncAttribute which, int value) {
  return api([&] {
    require(function != nullptr, hipErrorInvalidDeviceFunction);
    require(which <= hipFuncAttributeMax);
    Kernel& kernel = stub_or_kernel(function);
    if (which == hipFuncAttributeMaxDynamicSharedMemorySize) {
      require(value >= 0 && kernel.lds_bytes + value <= gpu().lds_bytes);
      kernel.max_dynamic_lds = value;
    }
    if (which == hipFuncAttributePreferredSharedMemoryCarveout)
      require(value >= -1 && value <= 100);
  });
}

// AMD's GPUs have neither of these two settings, so HIP only checks the arguments.
hipError_t hipFuncSetCacheConfig(const void* function, hipFuncCache_t preference) {
  return api([&] {
    require(function != nullptr, hipErrorInvalidDeviceFunction);
    require(preference <= hipFuncCachePreferEqual);
  });
}

hipError_t hipFuncSetSharedMemConfig(const void* function, hipSharedMemConfig bank_size) {
  return api([&] {
    require(function != nullptr, hipErrorInvalidDeviceFunction);
    require(bank_size <= hipSharedMemBankSizeEightByte);
  });
}

hipError_t hipFuncGetAttribute(int* value, hipFunction_attribute which, hipFunction_t function) {
  return api([&] {
    const hipFuncAttributes attributes = attributes_of(function);
    switch (which) {
      case HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return put(value, attributes.maxThreadsPerBlock);
      case HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return put(value, attributes.sharedSizeBytes);
      case HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return put(value, attributes.localSizeBytes);
      case HIP_FUNC_ATTRIBUTE_NUM_REGS:
        return put(value, attributes.numRegs);
      case HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return put(value, attributes.maxDynamicSharedSizeBytes);
      case HIP_FUNC_ATTRIBUTE_BINARY_VERSION:
      case HIP_FUNC_ATTRIBUTE_PTX_VERSION:
        return put(value, attributes.binaryVersion);
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}

hipError_t hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* count, hipFunction_t function,
                                                              int size, size_t dynamic_lds) {
  return api([&] { put(count, resident_workgroups(function, size, dynamic_lds)); });
}

hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* count, const void* stub, int size,
                                                        size_t dynamic_lds) {
  return api([&] { put(count, resident_workgroups(registered_kernel(stub), size, dynamic_lds)); });
}

hipError_t hipOccupancyMaxPotentialBlockSize(int* blocks, int* size, const void* stub,
                                             size_t dynamic_lds, int limit) {
  return api([&] {
    const hipDeviceProp_t p = properties(0);
    if (limit <= 0 || limit > p.maxThreadsPerBlock) limit = p.maxThreadsPerBlock;
    put(size, (limit + p.warpSize - 1) / p.warpSize * p.warpSize);
    put(blocks,
        p.multiProcessorCount * resident_workgroups(registered_kernel(stub), limit, dynamic_lds));
  });
}
