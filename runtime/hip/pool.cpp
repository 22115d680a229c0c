// Stream-ordered allocation, also in a graph.
#include "memory.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

using Pools = Handles<hipMemPool_t, std::shared_ptr<Pool>>;

struct DevicePools {
  hipMemPool_t initial = nullptr;
  hipMemPool_t current = nullptr;
};

DevicePools& pools_of(int device) {
  require_device(device);
  DevicePools& pools = the<std::map<int, DevicePools>>()[device];
  if (pools.initial == nullptr) {
    the<Pools>().create(&pools.initial, std::make_shared<Pool>(Pool{device}));
    pools.current = pools.initial;
  }
  return pools;
}

// The address of a captured allocation, which the graph and its executables share. The memory
// exists from a replay until its free, which may come after the graph has gone.
class Reservation {
 public:
  explicit Reservation(void* pointer) : address_(address_of(pointer)) {
    the<Allocations>().at(address_).held_by_graph = true;
    set_mapped(address_, false);
  }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  ~Reservation() {
    // After a fault the free fails, and nothing will be allocated again.
    (void)api([&] {
      Allocation& allocation = the<Allocations>().find(address_)->second;
      allocation.held_by_graph = false;
      if (allocation.mapped) return;
      ask(Request::kFree, {address_});
      the<Allocations>().erase(address_);
    });
  }

  void replay() const {
    if (the<Allocations>().at(address_).mapped) {
      fail(hipErrorInvalidValue,
           "the graph's last launch allocated " + hex(address_) + ", which has not been freed");
    }
    set_mapped(address_, true);
  }

 private:
  uint64_t address_;
};

void allocate_in_order(void** out, size_t size, hipMemPool_t pool, hipStream_t stream) {
  put(out, nullptr);
  const bool captured = open_stream(stream).capture != nullptr;
  const std::shared_ptr<Pool>& from = the<Pools>()[pool];
  *out = allocate({hipMemoryTypeDevice, size, 0, from, from->device});
  if (captured && size != 0) {
    submit(stream, {hipGraphNodeTypeMemAlloc},
           [held = std::make_shared<Reservation>(*out)] { held->replay(); });
  }
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipMallocAsync(void** out, size_t size, hipStream_t stream) {
  return api(
      [&] { allocate_in_order(out, size, pools_of(find_stream(stream).device).current, stream); });
}

hipError_t hipMallocFromPoolAsync(void** out, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return api([&] { allocate_in_order(out, size, pool, stream); });
}

hipError_t hipFreeAsync(void* pointer, hipStream_t stream) {
  return api([&] {
    if (open_stream(stream).capture && pointer != nullptr) {
      const auto found = the<Allocations>().find(address_of(pointer));
      if (found == the<Allocations>().end() || !found->second.held_by_graph) {
        fail(hipErrorInvalidValue, "a graph can free only what a graph allocated");
      }
    }
    submit(stream, {hipGraphNodeTypeMemFree}, [=] { release(pointer); });
  });
}

hipError_t hipDeviceGetDefaultMemPool(hipMemPool_t* pool, int device) {
  return api([&] { put(pool, pools_of(device).initial); });
}

hipError_t hipDeviceGetMemPool(hipMemPool_t* pool, int device) {
  return api([&] { put(pool, pools_of(device).current); });
}

hipError_t hipDeviceSetMemPool(int device, hipMemPool_t pool) {
  return api([&] {
    DevicePools& pools = pools_of(device);
    require(the<Pools>()[pool]->device == device, hipErrorInvalidDevice);
    pools.current = pool;
  });
}

hipError_t hipMemPoolCreate(hipMemPool_t* pool, const hipMemPoolProps* wanted) {
  return api([&] {
    require(wanted != nullptr && wanted->allocType == hipMemAllocationTypePinned &&
            wanted->location.type == hipMemLocationTypeDevice);
    require_device(wanted->location.id);
    if (wanted->handleTypes != hipMemHandleTypeNone) unmodelled("a shareable handle");
#if HIP_VERSION_MAJOR >= 6
    if (wanted->maxSize != 0) unmodelled("a maximum size");
#endif
    the<Pools>().create(pool, std::make_shared<Pool>(Pool{wanted->location.id}));
  });
}

hipError_t hipMemPoolDestroy(hipMemPool_t pool) {
  return api([&] {
    DevicePools& pools = pools_of(the<Pools>()[pool]->device);
    require(pool != pools.initial);
    the<Pools>().destroy(pool);
    if (pools.current == pool) pools.current = pools.initial;
  });
}

hipError_t hipMemPoolTrimTo(hipMemPool_t pool, size_t /*keep*/) {
  return api([&] { the<Pools>()[pool]; });
}

hipError_t hipMemPoolGetAttribute(hipMemPool_t handle, hipMemPoolAttr which, void* value) {
  return api([&] {
    const Pool& pool = *the<Pools>()[handle];
    auto* out = static_cast<uint64_t*>(value);
    switch (which) {
      case hipMemPoolAttrReleaseThreshold:
        return put(out, pool.release_threshold);
      case hipMemPoolAttrReservedMemCurrent:
      case hipMemPoolAttrUsedMemCurrent:
        return put(out, pool.used);
      case hipMemPoolAttrReservedMemHigh:
      case hipMemPoolAttrUsedMemHigh:
        return put(out, pool.most_used);
      default:
        unmodelled("attribute " + std::to_string(which));
    }
  });
}

hipError_t hipMemPoolSetAttribute(hipMemPool_t pool, hipMemPoolAttr which, void* value) {
  return api([&] {
    if (which != hipMemPoolAttrReleaseThreshold) unmodelled("attribute " + std::to_string(which));
    require(value != nullptr);
    the<Pools>()[pool]->release_threshold = *static_cast<const uint64_t*>(value);
  });
}
