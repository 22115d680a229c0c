// The devices: their properties, attributes, flags and limits.
#include "device.hpp"

#include <algorithm>
#include <climits>
#include <cstdio>

#include "api.hpp"
#include "event.hpp"
#include "memory.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

// A processor's name is "gfx", the major version, then one digit each for minor and stepping.
void set_version(hipDeviceProp_t& p, const std::string& target_id) {
  const std::string digits = target_id.substr(3, target_id.find(':') - 3);
  p.major = std::stoi(digits.substr(0, digits.size() - 2));
  p.minor = digits[digits.size() - 2] - '0';
#if HIP_VERSION_MAJOR < 6
  p.gcnArch =
      (p.major * 100) + (p.minor * 10) + std::stoi(digits.substr(digits.size() - 1), nullptr, 16);
#endif
}

// The most that a work-item's stack can have: what the hardware can address, less a reserve.
size_t most_stack_bytes(const Gpu& description) {
  const size_t blocks = (size_t{1} << (description.generation >= 12 ? 18 : 15)) - 1;
  return (blocks * 256 / (description.generation >= 10 ? 32 : 64)) - 64;
}

int attribute(const hipDeviceProp_t& p, hipDeviceAttribute_t which) {
  const auto clamp = [](size_t bytes) {
    return static_cast<int>(std::min<size_t>(bytes, INT_MAX));
  };
  const std::map<hipDeviceAttribute_t, int> known = {
      {hipDeviceAttributeAsicRevision, p.asicRevision},
      {hipDeviceAttributeCanMapHostMemory, p.canMapHostMemory},
      {hipDeviceAttributeCanUseStreamWaitValue, 0},
      {hipDeviceAttributeComputeCapabilityMajor, p.major},
      {hipDeviceAttributeComputeCapabilityMinor, p.minor},
      {hipDeviceAttributeComputeMode, p.computeMode},
      {hipDeviceAttributeConcurrentKernels, p.concurrentKernels},
      {hipDeviceAttributeConcurrentManagedAccess, p.concurrentManagedAccess},
      {hipDeviceAttributeCooperativeLaunch, p.cooperativeLaunch},
      {hipDeviceAttributeCooperativeMultiDeviceLaunch, p.cooperativeMultiDeviceLaunch},
      {hipDeviceAttributeDirectManagedMemAccessFromHost, p.directManagedMemAccessFromHost},
      {hipDeviceAttributeEccEnabled, p.ECCEnabled},
      {hipDeviceAttributeImageSupport, 0},
      {hipDeviceAttributeIntegrated, p.integrated},
      {hipDeviceAttributeIsLargeBar, p.isLargeBar},
      {hipDeviceAttributeIsMultiGpuBoard, p.isMultiGpuBoard},
      {hipDeviceAttributeManagedMemory, p.managedMemory},
      {hipDeviceAttributeMaxBlockDimX, p.maxThreadsDim[0]},
      {hipDeviceAttributeMaxBlockDimY, p.maxThreadsDim[1]},
      {hipDeviceAttributeMaxBlockDimZ, p.maxThreadsDim[2]},
      {hipDeviceAttributeMaxGridDimX, p.maxGridSize[0]},
      {hipDeviceAttributeMaxGridDimY, p.maxGridSize[1]},
      {hipDeviceAttributeMaxGridDimZ, p.maxGridSize[2]},
      {hipDeviceAttributeMaxPitch, clamp(p.memPitch)},
      {hipDeviceAttributeMaxRegistersPerBlock, p.regsPerBlock},
      {hipDeviceAttributeMaxSharedMemoryPerBlock, clamp(p.sharedMemPerBlock)},
      {hipDeviceAttributeMaxSharedMemoryPerMultiprocessor,
       clamp(p.maxSharedMemoryPerMultiProcessor)},
      {hipDeviceAttributeMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {hipDeviceAttributeMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {hipDeviceAttributeMemoryPoolsSupported, 1},
      {hipDeviceAttributeMultiprocessorCount, p.multiProcessorCount},
      {hipDeviceAttributePageableMemoryAccess, p.pageableMemoryAccess},
      {hipDeviceAttributePciBusId, p.pciBusID},
      {hipDeviceAttributePciDeviceId, p.pciDeviceID},
      {hipDeviceAttributePhysicalMultiProcessorCount, p.multiProcessorCount},
      {hipDeviceAttributeTotalConstantMemory, clamp(p.totalConstMem)},
      {hipDeviceAttributeTotalGlobalMem, clamp(p.totalGlobalMem)},
      {hipDeviceAttributeVirtualMemoryManagementSupported, 0},
      {hipDeviceAttributeWarpSize, p.warpSize},
#if HIP_VERSION_MAJOR >= 6
      {hipDeviceAttributeCanUseHostPointerForRegisteredMem, p.canUseHostPointerForRegisteredMem},
      {hipDeviceAttributeHostRegisterSupported, p.hostRegisterSupported},
      {hipDeviceAttributeMaxBlocksPerMultiProcessor, p.maxBlocksPerMultiProcessor},
      {hipDeviceAttributeMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
      {hipDeviceAttributeSharedMemPerBlockOptin, clamp(p.sharedMemPerBlockOptin)},
      {hipDeviceAttributeSharedMemPerMultiprocessor, clamp(p.sharedMemPerMultiprocessor)},
      {hipDeviceAttributeStreamPrioritiesSupported, p.streamPrioritiesSupported},
      // This is not the property of the same name.
      {hipDeviceAttributeUnifiedAddressing, 1},
#else
      {hipDeviceAttributeSharedMemPerMultiprocessor, clamp(p.maxSharedMemoryPerMultiProcessor)},
#endif
  };
  const auto found = known.find(which);
  if (found == known.end()) unmodelled("attribute " + std::to_string(which));
  return found->second;
}

}  // namespace

int& current_device() {
  thread_local int device = 0;
  return device;
}

Settings& settings(int device) { return the<std::map<int, Settings>>()[device]; }

hipDeviceProp_t properties(int device) {
  const Gpu& description = gpu(device);
  hipDeviceProp_t p{};
  std::snprintf(p.name, sizeof p.name, "%s", description.name.c_str());
  std::snprintf(p.gcnArchName, sizeof p.gcnArchName, "%s", description.target_id.c_str());
  set_version(p, description.target_id);
  p.multiProcessorCount = static_cast<int>(description.multiprocessors);
  p.warpSize = static_cast<int>(description.wave_size);
  p.totalGlobalMem = description.memory_bytes;
  p.memPitch = p.totalConstMem = INT_MAX;
  p.sharedMemPerBlock = p.maxSharedMemoryPerMultiProcessor = description.lds_bytes;
  p.regsPerBlock = 65536;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = p.maxThreadsDim[2] = 1024;
  // A CU has four SIMDs, and so has the pair of CUs that HIP counts from generation 10 on.
  p.maxThreadsPerMultiProcessor = 4 * static_cast<int>(description.simd_waves) * p.warpSize;
  p.maxGridSize[0] = INT_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = 65536;
  p.canMapHostMemory = p.managedMemory = p.concurrentManagedAccess = p.concurrentKernels = 1;
  p.directManagedMemAccessFromHost = description.coherent_with_host;
  p.cooperativeLaunch = description.generation >= 9;
  p.pciBusID = device;
#if HIP_VERSION_MAJOR >= 6
  // HIP 5 leaves `integrated` at zero, even on an APU.
  p.integrated = p.canUseHostPointerForRegisteredMem = description.integrated;
  p.unifiedAddressing = description.coherent_with_host;
  p.sharedMemPerBlockOptin = description.lds_bytes;
  // Whatever its name says, HIP gives the LDS of the whole GPU here.
  p.sharedMemPerMultiprocessor = description.lds_bytes * description.multiprocessors;
  p.regsPerMultiprocessor = p.regsPerBlock;
  p.maxBlocksPerMultiProcessor = p.maxThreadsPerMultiProcessor / p.maxThreadsPerBlock;
  p.memoryPoolsSupported = p.streamPrioritiesSupported = p.hostRegisterSupported = 1;
#endif
  p.arch.hasGlobalInt32Atomics = p.arch.hasGlobalInt64Atomics = p.arch.hasFloatAtomicAdd = 1;
  p.arch.hasSharedInt32Atomics = p.arch.hasSharedInt64Atomics = 1;
  p.arch.hasGlobalFloatAtomicExch = p.arch.hasSharedFloatAtomicExch = 1;
  p.arch.hasWarpVote = p.arch.hasWarpBallot = p.arch.hasWarpShuffle = 1;
  p.arch.hasDoubles = p.arch.has3dGrid = p.arch.hasThreadFenceSystem = 1;
  return p;
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipInit(unsigned flags) {
  return api([&] {
    require(flags == 0);
    machine();
  });
}

hipError_t hipRuntimeGetVersion(int* version) {
  return api([&] { put(version, HIP_VERSION); });
}

hipError_t hipDriverGetVersion(int* version) { return hipRuntimeGetVersion(version); }

hipError_t hipGetDeviceCount(int* count) {
  return api([&] {
    put(count, 0);
    put(count, machine().gpus.size());
  });
}

hipError_t hipGetDevice(int* device) {
  return api([&] { put(device, current_device()); });
}

hipError_t hipSetDevice(int device) {
  return api([&] {
    require_device(device);
    current_device() = device;
  });
}

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return api([&] {
    require_device(ordinal);
    put(device, ordinal);
  });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* out, int device) {
  return api([&] { put(out, properties(device)); });
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t which, int device) {
  return api([&] { put(value, attribute(properties(device), which)); });
}

hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  return api([&] {
    require(name != nullptr && length > 0);
    std::snprintf(name, length, "%s", properties(device).name);
  });
}

hipError_t hipDeviceGetPCIBusId(char* text, int length, int device) {
  return api([&] {
    const hipDeviceProp_t p = properties(device);
    require(text != nullptr && length > 0);
    // A buffer that is too short gets the start of the text, and the call fails.
    require(std::snprintf(text, length, "%04x:%02x:%02x.0", p.pciDomainID, p.pciBusID,
                          p.pciDeviceID) < length);
  });
}

hipError_t hipDeviceGetByPCIBusId(int* device, const char* text) {
  return api([&] {
    unsigned domain = 0, bus = 0, slot = 0, function = 0;
    require(text != nullptr &&
            std::sscanf(text, "%4x:%2x:%2x.%1x", &domain, &bus, &slot, &function) == 4);
    require(domain == 0 && bus < machine().gpus.size() && slot == 0 && function == 0);
    put(device, bus);
  });
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return api([&] { put(bytes, properties(device).totalGlobalMem); });
}

hipError_t hipDeviceComputeCapability(int* major, int* minor, hipDevice_t device) {
  return api([&] {
    put(major, properties(device).major);
    put(minor, properties(device).minor);
  });
}

hipError_t hipSetDeviceFlags(unsigned flags) {
  return api([&] {
    // How the host waits makes no difference, since it never has to.
    const unsigned schedule = flags & hipDeviceScheduleMask;
    require(__builtin_popcount(schedule) <= 1);
    require((flags & ~(schedule | hipDeviceMapHost | hipDeviceLmemResizeToMax)) == 0);
    settings(current_device()).flags = schedule;
  });
}

hipError_t hipGetDeviceFlags(unsigned* flags) {
  return api([&] { put(flags, settings(current_device()).flags); });
}

hipError_t hipDeviceGetLimit(size_t* value, hipLimit_t which) {
  return api([&] {
    require(value != nullptr && which < hipLimitRange);
    require(which == hipLimitStackSize || which == hipLimitMallocHeapSize,
            hipErrorUnsupportedLimit);
    const Settings& now = settings(current_device());
    *value = which == hipLimitStackSize ? now.stack_bytes : now.initial_heap_bytes;
  });
}

hipError_t hipDeviceSetLimit(hipLimit_t which, size_t value) {
  return api([&] {
    require(which < hipLimitRange);
    const int device = current_device();
    if (which == hipLimitStackSize) {
      require(value <= most_stack_bytes(gpu(device)));
      settings(device).stack_bytes = round_up(value, 16);
      return;
    }
    require(which == hipLimitMallocHeapSize, hipErrorUnsupportedLimit);
    require(value < gpu(device).memory_bytes);
    settings(device).initial_heap_bytes = value;
  });
}

hipError_t hipDeviceSynchronize() {
  return api([] {
    machine();
    forbid_during_capture();
  });
}

hipError_t hipDeviceReset() {
  return api([] {
    forbid_during_capture();
    destroy_streams(current_device());
    destroy_events(current_device());
    free_all_memory(current_device());
  });
}
