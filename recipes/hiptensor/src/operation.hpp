// An operation descriptor: a contraction that has been checked, and has no kernel yet.
#pragma once

#include <hiptensor/hiptensor_types.h>

#include "problem.hpp"

struct hiptensorOperationDescriptor {
  rocsmith::tensor::Problem problem;
  // Whether the tensors are f64.
  bool isDouble;
  // Whether there is a C.
  bool isBilinear;
  // Of alpha and beta: f32 or f64.
  hiptensorDataType_t scalarType;
  std::uint32_t tag;
};

namespace rocsmith::tensor {

// Refuses an operation descriptor that does not exist.
hiptensorOperationDescriptor& checkOperation(hiptensorOperationDescriptor_t operation);

}  // namespace rocsmith::tensor
