#include "handle.hpp"

#include "registry.hpp"

namespace rocsmith::tensor {
namespace {

// The GPU that the instances were compiled for, such as `gfx90a`. CMakeLists.txt defines it.
constexpr const char* kProcessor = ROCSMITH_TENSOR_PROCESSOR;

void checkHip(hipError_t error) {
  if (error != hipSuccess) throw Refusal(HIPTENSOR_STATUS_HIP_ERROR, hipGetErrorString(error));
}

int currentDevice() {
  int device = 0;
  checkHip(hipGetDevice(&device));
  return device;
}

// The device's architecture, without features such as `:xnack-`.
std::string processorOf(int device) {
  hipDeviceProp_t properties{};
  checkHip(hipGetDeviceProperties(&properties, device));
  const std::string target = properties.gcnArchName;
  return target.substr(0, target.find(':'));
}

}  // namespace

const hiptensorHandle& checkHandle(hiptensorHandle_t handle) {
  return registry<hiptensorHandle>().get(handle, "the handle");
}

void requireCurrentDevice(int device) {
  const int current = currentDevice();
  if (current == device) return;
  throw Refusal(HIPTENSOR_STATUS_ARCH_MISMATCH, "the current device is " + std::to_string(current) +
                                                    ", and must be " + std::to_string(device));
}

}  // namespace rocsmith::tensor

using namespace rocsmith::tensor;

hiptensorStatus_t hiptensorCreate(hiptensorHandle_t* handle) {
  return runCall(__func__, [&] {
    requireValid(handle != nullptr, "the place for the handle is null");
    const int device = currentDevice();
    const std::string processor = processorOf(device);
    if (processor != kProcessor) {
      throw Refusal(HIPTENSOR_STATUS_ARCH_MISMATCH,
                    "the GPU is " + processor + ", and the library was built for " + kProcessor);
    }
    *handle =
        registry<hiptensorHandle>().add({.device = device, .hasDouble = processor != "gfx908"});
  });
}

hiptensorStatus_t hiptensorDestroy(hiptensorHandle_t handle) {
  return runCall(__func__, [&] { registry<hiptensorHandle>().destroy(handle, "the handle"); });
}

hiptensorStatus_t hiptensorHandleResizePlanCache(hiptensorHandle_t handle, uint32_t entries) {
  return runCall(__func__, [&] {
    checkHandle(handle);
    requireValid(entries >= 1, "a cache needs at least one entry");
  });
}
