// A stand-in for the part of the HSA runtime that GCC's libgomp uses. This is what every entry
// point shares: one lock, and errors as exceptions.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstring>
#include <mutex>
#include <new>
#include <string>
#include <utility>

#include "../common/basics.hpp"
#include "../common/transport.hpp"

namespace rocsmith {

// Ends the entry point that is running. It never reaches the program.
struct Failure {
  hsa_status_t code;
};

inline void require(bool holds, hsa_status_t otherwise = HSA_STATUS_ERROR_INVALID_ARGUMENT) {
  if (!holds) throw Failure{otherwise};
}

// Fails the entry point, naming it and what it was asked for.
[[noreturn]] void unmodelled(const std::string& what);

// Stores a result through a pointer that the program passed. `T` is the type that HSA specifies.
template <typename T>
void put(void* out, const T& value) {
  require(out != nullptr);
  std::memcpy(out, static_cast<const void*>(&value), sizeof value);
}

namespace detail {
void enter(const char* name);
}  // namespace detail

// Runs an entry point's body under the lock.
template <typename Body>
hsa_status_t api(Body&& body, const char* name = __builtin_FUNCTION()) {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  try {
    detail::enter(name);
    std::forward<Body>(body)();
    return HSA_STATUS_SUCCESS;
  } catch (const Failure& failure) {
    return failure.code;
  } catch (const std::bad_alloc&) {
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  }
}

// For the calls that iterate. Any status of the program's callback but success ends them.
inline void continue_if(hsa_status_t status) { require(status == HSA_STATUS_SUCCESS, status); }

// An agent's handle is its GPU's number plus one.
inline uint64_t gpu_of(hsa_agent_t agent) {
  require(agent.handle - 1 < machine().gpus.size(), HSA_STATUS_ERROR_INVALID_AGENT);
  return agent.handle - 1;
}

constexpr uint32_t kLargestQueue = 128 << 10;

}  // namespace rocsmith
