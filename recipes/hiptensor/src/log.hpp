// The logger, and the failures that end up in it.
#pragma once

#include <rocsmith/tensor.h>

#include <stdexcept>
#include <string>

namespace rocsmith::tensor {

bool isLogged(rocsmith_tensor_log_level level);
void log(rocsmith_tensor_log_level level, const std::string& line);

// The interface turns it into a status and a line of the log.
struct Refusal : std::runtime_error {
  Refusal(rocsmith_tensor_status status, const std::string& why)
      : std::runtime_error(why), status(status) {}

  rocsmith_tensor_status status;
};

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Refusal(ROCSMITH_TENSOR_INVALID, otherwise);
}

inline void support(bool holds, const std::string& otherwise) {
  if (!holds) throw Refusal(ROCSMITH_TENSOR_UNSUPPORTED, otherwise);
}

}  // namespace rocsmith::tensor
