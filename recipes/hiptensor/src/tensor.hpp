// A tensor descriptor: where the elements of one tensor are in memory.
#pragma once

#include <hiptensor/hiptensor_types.h>

#include <cstdint>
#include <vector>

namespace rocsmith::tensor {

struct Axis {
  std::int64_t extent;
  // In elements.
  std::int64_t stride;
};

}  // namespace rocsmith::tensor

// The type is f32 or f64, and the tensor spans at most 2 GiB.
struct hiptensorTensorDescriptor {
  hiptensorDataType_t type;
  std::vector<rocsmith::tensor::Axis> axes;
};
