// C++ names for the element types that rocsmith-tensor has. AMD's examples include this header.
#pragma once

namespace hiptensor {

using float32_t = float;
using float64_t = double;

}  // namespace hiptensor
