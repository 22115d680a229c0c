// What every entry point shares: one lock, errors as exceptions, and handles.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "../common/basics.hpp"
#include "../common/transport.hpp"

namespace rocsmith {

// What HIP 6 added, as values that add nothing to what HIP 5 accepts.
#if HIP_VERSION_MAJOR < 6
constexpr hipMemcpyKind hipMemcpyDeviceToDeviceNoCU = hipMemcpyDeviceToDevice;
constexpr hipStream_t hipStreamLegacy = nullptr;
#endif

// Ends the entry point that is running. It never reaches the program.
struct Failure {
  hipError_t code;
};

inline void require(bool holds, hipError_t otherwise = hipErrorInvalidValue) {
  if (!holds) throw Failure{otherwise};
}

// Fails with a reason on stderr, for mistakes that a bare status would leave hard to find.
[[noreturn]] void fail(hipError_t code, const std::string& reason);

// Fails with hipErrorNotSupported, naming the entry point and what it was asked for.
[[noreturn]] void unmodelled(const std::string& what);

// Fails by name if `flags` has a bit outside `modelled`.
void require_flags(uint64_t flags, uint64_t modelled);

// Makes every later call fail with `code`, as a fault on a GPU does.
void poison(hipError_t code);

// Stores a result through a pointer that the program passed.
template <typename T, typename V>
void put(T* out, V value) {
  require(out != nullptr);
  *out = static_cast<T>(value);
}

// The same, where HIP lets the program pass null.
template <typename T, typename V>
void put_optional(T* out, V value) {
  if (out != nullptr) put(out, value);
}

namespace detail {
void enter(const char* name);
hipError_t leave(hipError_t code);
}  // namespace detail

// Runs an entry point's body under the lock, and records its status as the thread's last error.
template <typename Body>
hipError_t api(Body&& body, const char* name = __builtin_FUNCTION()) {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  try {
    detail::enter(name);
    std::forward<Body>(body)();
    return hipSuccess;
  } catch (const Failure& failure) {
    return detail::leave(failure.code);
  } catch (const std::bad_alloc&) {
    return detail::leave(hipErrorOutOfMemory);
  }
}

// The objects that the program knows by handles of one type.
template <typename Handle, typename T>
struct Handles {
  std::map<Handle, T> live;

  void create(Handle* out, T object) {
    put(out, reinterpret_cast<Handle>(fresh_id()));
    live.emplace(*out, std::move(object));
  }

  T& operator[](Handle handle) {
    const auto found = live.find(handle);
    require(found != live.end(), hipErrorInvalidHandle);
    return found->second;
  }

  void destroy(Handle handle) { require(live.erase(handle) == 1, hipErrorInvalidHandle); }

  void destroy_on(int device) {
    for (auto next = live.begin(); next != live.end();) {
      next = next->second.device == device ? live.erase(next) : std::next(next);
    }
  }
};

// The thread's current device.
int& current_device();

inline void require_device(int device) {
  require(device >= 0 && static_cast<size_t>(device) < machine().gpus.size(),
          hipErrorInvalidDevice);
}

inline const Gpu& gpu(int device) {
  require_device(device);
  return machine().gpus[device];
}

// Sizes that overflow are invalid values.
inline uint64_t times(uint64_t a, uint64_t b) {
  uint64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product));
  return product;
}

}  // namespace rocsmith
