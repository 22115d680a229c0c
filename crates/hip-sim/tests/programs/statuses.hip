// Mistaken calls, with the statuses that HIP's source gives them; and the GPU's properties.
#include <hip/hip_ext.h>

#include "check.hpp"

extern "C" __global__ __launch_bounds__(64) void count(int* threads) {
  threads[blockIdx.x] = static_cast<int>(blockDim.x);
}

constexpr hipError_t kBadShape =
    HIP_VERSION_MAJOR >= 7 ? hipErrorInvalidConfiguration : hipErrorInvalidValue;

void embedded_launches(int* out) {
  const auto* stub = reinterpret_cast<const void*>(count);
  void* arguments[] = {static_cast<void*>(&out)};
  FAILS(hipErrorLaunchFailure, hipLaunchKernel(stub, 1, 65, arguments));
  FAILS(kBadShape, hipLaunchKernel(stub, 1, 2048, arguments));
  FAILS(kBadShape, hipLaunchKernel(stub, 0, 64, arguments));
  FAILS(hipErrorInvalidConfiguration, hipLaunchKernel(stub, 1 << 26, 64, arguments));
  FAILS(hipErrorInvalidValue, hipLaunchKernel(stub, 1, 64, arguments, 1 << 20));
  // None of them is a fault, so the GPU still works.
  OK(hipLaunchKernel(stub, 1, 64, arguments));
  CHECK(download(out, 1)[0] == 64);
}

void module_launches(int* out, const char* image) {
  hipModule_t module;
  hipFunction_t function;
  OK(hipModuleLoad(&module, image));
  FAILS(hipErrorInvalidValue, hipModuleGetFunction(&function, module, ""));
  OK(hipModuleGetFunction(&function, module, "count"));
  void* arguments[] = {static_cast<void*>(&out)};
  const auto launch = [&](unsigned grid, unsigned workgroup) {
    return hipExtModuleLaunchKernel(function, grid, 1, 1, workgroup, 1, 1, 0, nullptr, arguments,
                                    nullptr);
  };
  FAILS(hipErrorInvalidValue, launch(100, 64));
  FAILS(hipErrorLaunchFailure, launch(128, 128));
  FAILS(hipErrorInvalidConfiguration, launch(64, 0));
  // A workgroup is cut down to a smaller grid.
  OK(launch(10, 64));
  CHECK(download(out, 1)[0] == 10);
  FAILS(hipErrorInvalidValue,
        hipModuleLaunchKernel(function, 1, 65537, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));

  size_t size = sizeof(void*);
  void* swapped[] = {HIP_LAUNCH_PARAM_BUFFER_SIZE, &size, HIP_LAUNCH_PARAM_BUFFER_POINTER,
                     static_cast<void*>(&out), HIP_LAUNCH_PARAM_END};
  FAILS(hipErrorInvalidValue,
        hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, swapped));
  OK(hipModuleUnload(module));
  FAILS(hipErrorNotFound, hipModuleUnload(module));
}

void streams_and_flags() {
  hipStream_t stream;
  hipEvent_t event;
  int least = 0, greatest = 0, priority = 0;
  OK(hipDeviceGetStreamPriorityRange(&least, &greatest));
  OK(hipStreamCreateWithPriority(&stream, hipStreamDefault, -5));
  OK(hipStreamGetPriority(stream, &priority));
  CHECK(least == 1 && greatest == -1 && priority == -1);
  OK(hipStreamDestroy(stream));
  FAILS(hipErrorContextIsDestroyed, hipStreamDestroy(stream));
  FAILS(hipErrorInvalidValue,
        hipLaunchKernel(reinterpret_cast<const void*>(count), 1, 1, nullptr, 0, stream));
  FAILS(hipErrorInvalidValue, hipStreamCreateWithFlags(&stream, 2));
  FAILS(hipErrorInvalidValue,
        hipEventCreateWithFlags(&event, hipEventReleaseToDevice | hipEventReleaseToSystem));
  FAILS(hipErrorInvalidValue, hipSetDeviceFlags(hipDeviceScheduleSpin | hipDeviceScheduleYield));

  // Before HIP 7, a call that succeeds clears the last error.
  CHECK(hipSetDevice(1) == hipErrorInvalidDevice);
  OK(hipSetDevice(0));
  CHECK(hipGetLastError() == (HIP_VERSION_MAJOR >= 7 ? hipErrorInvalidDevice : hipSuccess));
}

void attributes_and_limits() {
  const auto* stub = reinterpret_cast<const void*>(count);
  hipFuncAttributes attributes;
  OK(hipFuncSetAttribute(stub, hipFuncAttributeMaxDynamicSharedMemorySize, 1000));
  FAILS(hipErrorInvalidValue,
        hipFuncSetAttribute(stub, hipFuncAttributeMaxDynamicSharedMemorySize, 65537));
  FAILS(hipErrorInvalidValue,
        hipFuncSetAttribute(stub, hipFuncAttributePreferredSharedMemoryCarveout, 101));
  FAILS(hipErrorInvalidDeviceFunction, hipFuncSetCacheConfig(nullptr, hipFuncCachePreferL1));
  OK(hipFuncGetAttributes(&attributes, stub));
  CHECK(attributes.maxDynamicSharedSizeBytes == 1000);

  size_t stack = 0;
  OK(hipDeviceSetLimit(hipLimitStackSize, 2001));
  FAILS(hipErrorInvalidValue, hipDeviceSetLimit(hipLimitStackSize, 262073));
  FAILS(hipErrorUnsupportedLimit, hipDeviceSetLimit(hipLimitPrintfFifoSize, 1));
  OK(hipDeviceGetLimit(&stack, hipLimitStackSize));
  CHECK(stack == 2016);

  int* managed = nullptr;  // NOLINT(misc-const-correctness): hipMallocManaged writes it.
  OK(hipMallocManaged(&managed, 64));
  OK(hipMemAdvise(managed, 64, hipMemAdviseSetCoarseGrain, 0));
  FAILS(hipErrorInvalidValue, hipMemAdvise(managed + 1, 64, hipMemAdviseSetReadMostly, 9));
  FAILS(hipErrorInvalidDevice, hipMemAdvise(managed, 64, hipMemAdviseSetAccessedBy, 9));
}

void print_properties() {
  hipDeviceProp_t properties;
  int integrated = -1;
  OK(hipGetDeviceProperties(&properties, 0));
  OK(hipDeviceGetAttribute(&integrated, hipDeviceAttributeIntegrated, 0));
  CHECK(integrated == properties.integrated);
  std::printf("integrated %d, threads %d\n", integrated, properties.maxThreadsPerMultiProcessor);
}

// With no argument, it needs no code for the GPU.
int main(int /*count*/, char** arguments) {
  print_properties();
  if (arguments[1] == nullptr) return 0;
  int* out = upload({0, 0});
  embedded_launches(out);
  module_launches(out, arguments[1]);
  streams_and_flags();
  attributes_and_limits();
}
