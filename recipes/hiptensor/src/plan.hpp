// A plan: a contraction, and the instances that were chosen for it.
#pragma once

#include "instance.hpp"
#include "operation.hpp"

struct hiptensorPlan {
  hiptensorOperationDescriptor operation;
  int device;
  // A bilinear contraction runs this too when beta is 0, so that it does not read C.
  const rocsmith::tensor::Instance* scale;
  // Null for a scale contraction.
  const rocsmith::tensor::Instance* bilinear;
};
