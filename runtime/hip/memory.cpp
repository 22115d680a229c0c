#include "memory.hpp"

#include <algorithm>

#include "../common/bytes.hpp"
#include "module.hpp"
#include "registered.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

constexpr size_t kPitchAlignment = 256;

void account(const Allocation& allocation, bool exists) {
  if (!allocation.pool) return;
  Pool& pool = *allocation.pool;
  pool.used = exists ? pool.used + allocation.size : pool.used - allocation.size;
  pool.most_used = std::max(pool.most_used, pool.used);
}

void allocate_now(void** out, const Allocation& allocation) {
  put(out, nullptr);
  forbid_during_capture();
  *out = allocate(allocation);
}

void allocate_pinned(void** out, size_t size, unsigned flags) {
  require_flags(flags, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocWriteCombined |
                           hipHostMallocCoherent | hipHostMallocNonCoherent);
  allocate_now(out, {hipMemoryTypeHost, size, flags});
}

size_t allocate_rows(void** out, size_t width, size_t rows) {
  const size_t pitch =
      times(width / kPitchAlignment + (width % kPitchAlignment != 0 ? 1 : 0), kPitchAlignment);
  allocate_now(out, {hipMemoryTypeDevice, times(pitch, rows)});
  return pitch;
}

// The allocation that `pointer` points into, or null.
const Allocations::value_type* holder(const void* pointer) {
  const Allocations& all = the<Allocations>();
  auto found = all.upper_bound(address_of(pointer));
  if (found == all.begin()) return nullptr;
  --found;
  const bool inside = address_of(pointer) - found->first < found->second.size;
  return inside && found->second.mapped ? &*found : nullptr;
}

const Allocations::value_type& required_holder(const void* pointer) {
  const auto* found = holder(pointer);
  if (found == nullptr) throw Failure{hipErrorInvalidValue};
  return *found;
}

const Allocation& pinned(const void* pointer) {
  const Allocation& allocation = required_holder(pointer).second;
  require(allocation.type == hipMemoryTypeHost);
  return allocation;
}

}  // namespace

void* allocate(const Allocation& allocation) {
  if (allocation.size == 0) return nullptr;
  const char* host_label =
      allocation.type == hipMemoryTypeHost ? "pinned host memory" : "managed memory";
  const uint64_t address =
      allocation.type == hipMemoryTypeDevice
          ? allocate_on_gpu(allocation.device, allocation.size, "device memory")
          : allocate_on_host(allocation.size, host_label);
  the<Allocations>().insert_or_assign(address, allocation);
  account(allocation, true);
  return pointer_to(address);
}

void set_mapped(uint64_t address, bool mapped) {
  Allocation& allocation = the<Allocations>().at(address);
  if (!mapped)
    ask(Request::kForget, {static_cast<uint64_t>(allocation.device), address, allocation.size});
  allocation.mapped = mapped;
  account(allocation, mapped);
}

void require_mapped(uint64_t address) {
  const auto after = the<Allocations>().upper_bound(address);
  if (after == the<Allocations>().begin()) return;
  const auto& [start, allocation] = *std::prev(after);
  if (!allocation.mapped && address - start < allocation.size) {
    fail(hipErrorInvalidValue, hex(address) + " exists only while its graph has it allocated");
  }
}

void release(const void* pointer) {
  if (pointer == nullptr) return;
  const uint64_t address = address_of(pointer);
  const auto* found = holder(pointer);
  if (found == nullptr || found->first != address || found->second.registered) {
    fail(hipErrorInvalidValue, hex(address) + " is not the start of a live allocation");
  }
  if (found->second.held_by_graph) return set_mapped(address, false);
  ask(Request::kFree, {address});
  account(found->second, false);
  the<Allocations>().erase(address);
}

void free_all_memory(int device) {
  for (const auto& [address, allocation] : Allocations(the<Allocations>())) {
    if (allocation.device != device || !allocation.mapped) continue;
    if (allocation.registered) {
      unregister_memory(address);
    } else {
      release(pointer_to(address));
    }
  }
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipMalloc(void** out, size_t size) {
  return api([&] { allocate_now(out, {hipMemoryTypeDevice, size}); });
}

hipError_t hipMallocPitch(void** out, size_t* pitch, size_t width, size_t height) {
  return api([&] {
    require(pitch != nullptr);
    *pitch = allocate_rows(out, width, height);
  });
}

hipError_t hipMalloc3D(hipPitchedPtr* out, hipExtent extent) {
  return api([&] {
    put(out, hipPitchedPtr{nullptr, 0, extent.width, extent.height});
    out->pitch = allocate_rows(&out->ptr, extent.width, times(extent.height, extent.depth));
  });
}

hipError_t hipMallocManaged(void** out, size_t size, unsigned flags) {
  return api([&] {
    require(size != 0 && (flags == hipMemAttachGlobal || flags == hipMemAttachHost));
    allocate_now(out, {hipMemoryTypeManaged, size, flags});
  });
}

hipError_t hipHostMalloc(void** out, size_t size, unsigned flags) {
  return api([&] { allocate_pinned(out, size, flags); });
}

hipError_t hipHostAlloc(void** out, size_t size, unsigned flags) {
  return api([&] { allocate_pinned(out, size, flags); });
}

hipError_t hipMallocHost(void** out, size_t size) {
  return api([&] { allocate_pinned(out, size, hipHostMallocDefault); });
}

hipError_t hipFree(void* pointer) {
  return api([&] {
    forbid_during_capture();
    release(pointer);
  });
}

hipError_t hipHostFree(void* pointer) {
  return api([&] {
    forbid_during_capture();
    if (pointer != nullptr) pinned(pointer);
    release(pointer);
  });
}

hipError_t hipFreeHost(void* pointer) { return hipHostFree(pointer); }

hipError_t hipHostGetDevicePointer(void** out, void* pointer, unsigned flags) {
  return api([&] {
    require(flags == 0);
    pinned(pointer);
    put(out, pointer);
  });
}

hipError_t hipHostGetFlags(unsigned* flags, void* pointer) {
  return api([&] {
    require(!pinned(pointer).registered);
    put(flags, pinned(pointer).flags);
  });
}

// Managed memory has one copy, which both sides see, so there is nothing to move.
hipError_t hipMemPrefetchAsync(const void* pointer, size_t size, int device, hipStream_t stream) {
  return api([&] {
    if (device != hipCpuDeviceId) require_device(device);
    const auto& [start, allocation] = required_holder(pointer);
    require(size != 0 && size <= start + allocation.size - address_of(pointer));
    open_stream(stream);
  });
}

// Advice changes nothing either, for the same reason.
hipError_t hipMemAdvise(const void* pointer, size_t size, hipMemoryAdvise advice, int device) {
  return api([&] {
    const bool names_device = advice != hipMemAdviseSetReadMostly &&
                              advice != hipMemAdviseUnsetReadMostly && device != hipCpuDeviceId;
    if (names_device) require_device(device);
    require(pointer != nullptr && size != 0);
    if (const auto* found = holder(pointer)) {
      require(size <= found->first + found->second.size - address_of(pointer));
    }
    require((advice >= hipMemAdviseSetReadMostly && advice <= hipMemAdviseUnsetAccessedBy) ||
            advice == hipMemAdviseSetCoarseGrain || advice == hipMemAdviseUnsetCoarseGrain);
  });
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return api([&] {
    const int device = current_device();
    const uint64_t capacity = gpu(device).memory_bytes;
    put_optional(total, capacity);
    put_optional(free, capacity - ask(Request::kUsed, {static_cast<uint64_t>(device)})[0]);
  });
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* size, hipDeviceptr_t pointer) {
  return api([&] {
    require(holder(pointer) != nullptr, hipErrorNotFound);
    const auto& [start, allocation] = required_holder(pointer);
    put_optional(base, pointer_to(start));
    put_optional(size, allocation.size);
  });
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* out, const void* pointer) {
  return api([&] {
    require(pointer != nullptr);
    put(out, hipPointerAttribute_t{});
    // Variables of a module are device memory too, but no call allocated them.
    const auto* found = holder(pointer);
    const std::optional<int> variable_device =
        found == nullptr ? device_of_variable(pointer) : std::nullopt;
    if (found == nullptr && !variable_device) {
      // HIP 6 has a type for such memory, which is zero. Before that it was an error.
      out->device = hipInvalidDeviceId;
      return require(HIP_VERSION_MAJOR >= 6);
    }
    const Allocation allocation =
        found != nullptr ? found->second : Allocation{hipMemoryTypeDevice, 0};
    out->device = variable_device.value_or(allocation.device);
    out->type = allocation.type;
    out->devicePointer = pointer_to(address_of(pointer));
    out->hostPointer = allocation.type == hipMemoryTypeDevice ? nullptr : out->devicePointer;
    out->isManaged = allocation.type == hipMemoryTypeManaged ? 1 : 0;
    out->allocationFlags = allocation.flags;
  });
}

hipError_t hipPointerGetAttribute(void* out, hipPointer_attribute which, hipDeviceptr_t pointer) {
  return api([&] {
    const auto& [start, allocation] = required_holder(pointer);
    switch (which) {
      case HIP_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return put(static_cast<unsigned*>(out), allocation.type);
      case HIP_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return put(static_cast<void**>(out), pointer);
      case HIP_POINTER_ATTRIBUTE_HOST_POINTER:
        require(allocation.type != hipMemoryTypeDevice);
        return put(static_cast<void**>(out), pointer);
      case HIP_POINTER_ATTRIBUTE_IS_MANAGED:
        return put(static_cast<bool*>(out), allocation.type == hipMemoryTypeManaged);
      case HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return put(static_cast<int*>(out), allocation.device);
      case HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return put(static_cast<void**>(out), pointer_to(start));
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}
