// A stand-in for librocm_smi64. rocblas-bench stops unless this library lists a GPU with the PCI
// address that HIP reports. The simulator has no clocks or sensors, so calls for those fail.
#include <cstdint>
#include <mutex>

#include "../common/basics.hpp"
#include "../common/transport.hpp"
#include "../common/unmodelled.hpp"

namespace {

// The values of rsmi_status_t. The library's headers are not in the sysroot.
enum Status { kSuccess = 0, kInvalidArguments = 1, kNotSupported = 2 };

uint32_t gpu_count() {
  const std::scoped_lock lock(rocsmith::the<std::recursive_mutex>());
  try {
    return static_cast<uint32_t>(rocsmith::machine().gpus.size());
  } catch (rocsmith::Status) {
    return 0;
  }
}

template <typename T>
Status answer(uint32_t device, T* out, T value) {
  if (device >= gpu_count() || out == nullptr) return kInvalidArguments;
  *out = value;
  return kSuccess;
}

}  // namespace

int rocsmith::refuse(const char* name) {
  report_unmodelled(name);
  return kNotSupported;
}

void rocsmith::refused(Status status, const std::string& reason) {
  say(reason.c_str());
  throw status;
}

extern "C" {

int rsmi_init(uint64_t /*flags*/) { return kSuccess; }

int rsmi_shut_down() { return kSuccess; }

int rsmi_num_monitor_devices(uint32_t* count) { return answer<uint32_t>(0, count, gpu_count()); }

// Each GPU is on the bus of its own number.
int rsmi_dev_pci_id_get(uint32_t device, uint64_t* id) {
  return answer<uint64_t>(device, id, device << 8);
}

int rsmi_dev_metrics_xcd_counter_get(uint32_t device, uint16_t* dies) {
  return answer<uint16_t>(device, dies, 1);
}

int rsmi_status_string(int status, const char** text) {
  switch (status) {
    case kSuccess:
      return answer(0, text, "success");
    case kInvalidArguments:
      return answer(0, text, "invalid arguments");
    case kNotSupported:
      return answer(0, text, "not modelled by the simulator");
    default:
      return kInvalidArguments;
  }
}

}  // extern "C"
