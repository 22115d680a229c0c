// hipBLASLt's 8-bit types. A result that is too large for one becomes its largest number.
#pragma once

#include "../float8.hpp"

namespace rocsmith::hipblaslt {

// int8 as a type of C and D.
class SaturatingI8 {
 public:
  SaturatingI8() = default;
  ROCSMITH_INLINE explicit SaturatingI8(i32 value)
      : value_(i8(__builtin_elementwise_min(__builtin_elementwise_max(value, -128), 127))) {}
  ROCSMITH_INLINE explicit operator i32() const { return value_; }

 private:
  i8 value_;
};

}  // namespace rocsmith::hipblaslt
