// Agents: one for each GPU, and none for the CPU.
#include <array>

#include "api.hpp"

namespace rocsmith {
namespace {

void put_name(void* out, const std::string& name) {
  std::array<char, 64> padded{};
  name.copy(padded.data(), padded.size() - 1);
  put(out, padded);
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void*), void* data) {
  return api([&] {
    require(callback != nullptr);
    for (uint64_t gpu = 0; gpu < machine().gpus.size(); ++gpu)
      continue_if(callback({gpu + 1}, data));
  });
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t which, void* out) {
  return api([&] {
    const Gpu& gpu = machine().gpus[gpu_of(agent)];
    // AMD's own attributes are of another enumeration.
    switch (static_cast<int>(which)) {
      case HSA_AGENT_INFO_NAME:
        return put_name(out, gpu.target_id.substr(0, gpu.target_id.find(':')));
      case HSA_AGENT_INFO_VENDOR_NAME:
        return put_name(out, "AMD");
      case HSA_AGENT_INFO_DEVICE:
        return put(out, HSA_DEVICE_TYPE_GPU);
      case HSA_AGENT_INFO_FEATURE:
        return put(out, HSA_AGENT_FEATURE_KERNEL_DISPATCH);
      case HSA_AGENT_INFO_MACHINE_MODEL:
        return put(out, HSA_MACHINE_MODEL_LARGE);
      case HSA_AGENT_INFO_PROFILE:
        return put(out, HSA_PROFILE_BASE);
      case HSA_AGENT_INFO_QUEUE_TYPE:
        return put<uint32_t>(out, HSA_QUEUE_TYPE_MULTI);
      case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
        return put<uint32_t>(out, kLargestQueue);
      case HSA_AGENT_INFO_WAVEFRONT_SIZE:
        return put<uint32_t>(out, gpu.wave_size);
      case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
        return put<uint32_t>(out, 1024);
      case HSA_AGENT_INFO_GRID_MAX_SIZE:
        return put<uint32_t>(out, UINT32_MAX);
      case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
        return put<uint32_t>(out, gpu.compute_units);
      // The two attributes of three sides are left out. libgomp asks for them only to print them,
      // and passes room for just one number.
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}
