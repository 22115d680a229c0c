// Regions, allocations and copies.
#include "memory.hpp"

#include <unistd.h>

#include <map>

#include "../common/bytes.hpp"
#include "api.hpp"
#include "signal.hpp"

namespace rocsmith {
namespace {

// A GPU's own region has its agent's handle. This one is the host's, which holds kernels'
// arguments.
constexpr hsa_region_t kHostRegion{kMostGpus + 1};

// By where each ends.
using Allocations = std::map<uint64_t, Allocation>;

bool is_host(hsa_region_t region) {
  if (region.handle == kHostRegion.handle) return true;
  require(region.handle - 1 < machine().gpus.size(), HSA_STATUS_ERROR_INVALID_REGION);
  return false;
}

// One slice of a box that starts at `corner`.
Rows slice(const hsa_pitched_ptr_t& box, const hsa_dim3_t& corner, uint64_t z) {
  const uint64_t offset = ((corner.z + z) * box.slice) + (corner.y * box.pitch) + corner.x;
  return {address_of(box.base) + offset, box.pitch};
}

}  // namespace

Allocation allocation_holding(uint64_t address) {
  const auto found = the<Allocations>().upper_bound(address);
  if (found == the<Allocations>().end() || address < found->second.start) return {};
  return found->second;
}

}  // namespace rocsmith

using namespace rocsmith;

hsa_status_t hsa_agent_iterate_regions(hsa_agent_t agent,
                                       hsa_status_t (*callback)(hsa_region_t, void*), void* data) {
  return api([&] {
    require(callback != nullptr);
    continue_if(callback({gpu_of(agent) + 1}, data));
    continue_if(callback(kHostRegion, data));
  });
}

hsa_status_t hsa_region_get_info(hsa_region_t region, hsa_region_info_t which, void* out) {
  return api([&] {
    const uint32_t flags =
        is_host(region) ? HSA_REGION_GLOBAL_FLAG_KERNARG | HSA_REGION_GLOBAL_FLAG_FINE_GRAINED
                        : HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED;
    switch (which) {
      case HSA_REGION_INFO_SEGMENT:
        return put(out, HSA_REGION_SEGMENT_GLOBAL);
      case HSA_REGION_INFO_GLOBAL_FLAGS:
        return put(out, flags);
      case HSA_REGION_INFO_SIZE:
      case HSA_REGION_INFO_ALLOC_MAX_SIZE:
        // Every region has the same size.
        return put<size_t>(out, machine().gpus[0].memory_bytes);
      case HSA_REGION_INFO_RUNTIME_ALLOC_ALLOWED:
        return put(out, true);
      case HSA_REGION_INFO_RUNTIME_ALLOC_GRANULE:
      case HSA_REGION_INFO_RUNTIME_ALLOC_ALIGNMENT:
        return put<size_t>(out, getpagesize());
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}

hsa_status_t hsa_memory_allocate(hsa_region_t region, size_t size, void** out) {
  return api([&] {
    require(size != 0 && out != nullptr);
    const uint64_t address = is_host(region)
                                 ? allocate_on_host(size, "pinned host memory")
                                 : allocate_on_gpu(region.handle - 1, size, "device memory");
    the<Allocations>()[address + size] = {address, size};
    *out = pointer_to(address);
  });
}

hsa_status_t hsa_memory_free(void* pointer) {
  return api([&] {
    if (pointer == nullptr) return;
    const auto [start, size] = allocation_holding(address_of(pointer));
    require(start == address_of(pointer), HSA_STATUS_ERROR_INVALID_ALLOCATION);
    the<Allocations>().erase(start + size);
    ask(Request::kFree, {start});
  });
}

// AMD's runtime also does no more than check the arguments.
hsa_status_t hsa_memory_assign_agent(void* pointer, hsa_agent_t agent,
                                     hsa_access_permission_t access) {
  return api([&] {
    require(pointer != nullptr && access >= HSA_ACCESS_PERMISSION_RO &&
            access <= HSA_ACCESS_PERMISSION_RW);
    gpu_of(agent);
  });
}

hsa_status_t hsa_memory_copy(void* to, const void* from, size_t size) {
  return api([&] {
    require(to != nullptr && from != nullptr);
    if (size != 0) copy_rows({address_of(to), size}, {address_of(from), size}, size, 1);
  });
}

// libgomp locks memory only to copy it, and any memory can be copied. A kernel cannot reach it.
hsa_status_t hsa_amd_memory_lock(void* host, size_t size, hsa_agent_t* /*agents*/, int /*count*/,
                                 void** out) {
  return api([&] {
    require(host != nullptr && size != 0);
    put(static_cast<void*>(out), host);
  });
}

hsa_status_t hsa_amd_memory_unlock(void* /*host*/) {
  return api([] {});
}

// The copy is made within the call.
hsa_status_t hsa_amd_memory_async_copy_rect(
    const hsa_pitched_ptr_t* to, const hsa_dim3_t* to_corner, const hsa_pitched_ptr_t* from,
    const hsa_dim3_t* from_corner, const hsa_dim3_t* size, hsa_agent_t agent,
    hsa_amd_copy_direction_t /*direction*/, uint32_t dependencies, const hsa_signal_t* /*signals*/,
    hsa_signal_t completion) {
  return api([&] {
    require(to != nullptr && to_corner != nullptr && from != nullptr && from_corner != nullptr &&
            size != nullptr);
    gpu_of(agent);
    if (dependencies != 0) unmodelled("signals to wait for");
    for (uint32_t z = 0; z < size->z && size->x != 0; ++z) {
      copy_rows(slice(*to, *to_corner, z), slice(*from, *from_corner, z), size->x, size->y);
    }
    count_down(completion);
  });
}
