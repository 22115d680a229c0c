// How a function of the C interface fails: the code below it throws a `Refusal`, and `runCall`
// turns that into a status and a line of the log.
#pragma once

#include <hiptensor/hiptensor.h>

#include <new>
#include <stdexcept>
#include <string>

#include "log.hpp"

namespace rocsmith::tensor {

struct Refusal : std::runtime_error {
  Refusal(hiptensorStatus_t status, const std::string& why)
      : std::runtime_error(why), status(status) {}

  hiptensorStatus_t status;
};

inline void requireValid(bool holds, const std::string& otherwise) {
  if (!holds) throw Refusal(HIPTENSOR_STATUS_INVALID_VALUE, otherwise);
}

inline void requireSupported(bool holds, const std::string& otherwise) {
  if (!holds) throw Refusal(HIPTENSOR_STATUS_NOT_SUPPORTED, otherwise);
}

// For the pointers that hipTensor calls not initialized when they are null, rather than invalid.
inline void requireInitialized(const void* pointer, const std::string& name) {
  if (pointer == nullptr) throw Refusal(HIPTENSOR_STATUS_NOT_INITIALIZED, name + " is null");
}

// Runs `body` as the interface's `function`. No exception leaves it.
template <class Body>
hiptensorStatus_t runCall(const char* function, Body body) {
  try {
    log(HIPTENSOR_LOG_LEVEL_API_TRACE, function, "called");
    body();
    return HIPTENSOR_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    log(HIPTENSOR_LOG_LEVEL_ERROR, function, refusal.what());
    return refusal.status;
  } catch (const std::bad_alloc&) {
    log(HIPTENSOR_LOG_LEVEL_ERROR, function, "the host is out of memory");
    return HIPTENSOR_STATUS_ALLOC_FAILED;
  } catch (const std::exception& error) {
    log(HIPTENSOR_LOG_LEVEL_ERROR, function, error.what());
    return HIPTENSOR_STATUS_INTERNAL_ERROR;
  }
}

}  // namespace rocsmith::tensor
