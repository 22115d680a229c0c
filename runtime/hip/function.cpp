// A kernel's attributes.
#include "device.hpp"
#include "module.hpp"

namespace rocsmith {
namespace {

hipFuncAttributes attributes_of(hipFunction_t function) {
  const Kernel& kernel = the<Kernels>()[function];
  hipFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.lds_bytes;
  attributes.localSizeBytes = kernel.scratch_bytes;
  attributes.numRegs = static_cast<int>(kernel.vgprs);
  attributes.maxThreadsPerBlock = static_cast<int>(kernel.max_workgroup_size);
  attributes.maxDynamicSharedSizeBytes = kernel.max_dynamic_lds.value_or(
      static_cast<int>(gpu(kernel.device).lds_bytes - kernel.lds_bytes));
  const hipDeviceProp_t p = properties(kernel.device);
  attributes.binaryVersion = attributes.ptxVersion = (p.major * 10) + p.minor;
  return attributes;
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* stub) {
  return api([&] { put(attributes, attributes_of(registered_kernel(stub))); });
}

hipError_t hipFuncSetAttribute(const void* function, hipFuncAttribute which, int value) {
  return api([&] {
    require(function != nullptr, hipErrorInvalidDeviceFunction);
    require(which <= hipFuncAttributeMax);
    Kernel& kernel = stub_or_kernel(function);
    if (which == hipFuncAttributeMaxDynamicSharedMemorySize) {
      require(value >= 0 && kernel.lds_bytes + value <= gpu(kernel.device).lds_bytes);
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
