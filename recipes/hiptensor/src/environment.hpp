// The settings that come from environment variables.
#pragma once

#include <cstdint>

namespace rocsmith::tensor {

struct Environment {
  // Whether a tensor without strides has its first axis the fastest, rather than its last.
  bool isColumnMajor;
  std::int32_t logMask;
};

// The first call reads the variables.
const Environment& environment();

}  // namespace rocsmith::tensor
