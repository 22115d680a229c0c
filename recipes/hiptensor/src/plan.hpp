// From descriptors to the shapes that an instance takes, and to that instance.
#pragma once

#include <rocsmith/tensor.h>

#include <cstdint>

#include "instance.hpp"

struct rocsmith_tensor_plan {
  // Throws a `Refusal`. `c` may be null.
  rocsmith_tensor_plan(const rocsmith_tensor_descriptor& a, const rocsmith_tensor_descriptor& b,
                       const rocsmith_tensor_descriptor* c, const rocsmith_tensor_descriptor& d);

  [[nodiscard]] rocsmith_tensor_metrics metrics(const rocsmith::tensor::Instance& instance) const;

  rocsmith::tensor::Shapes shapes;
  // Whether the instance gets B as its A. It writes fastest along the modes of its own B.
  bool swapped = false;
  // The products of the extents in each group.
  std::uint64_t m = 1, n = 1, k = 1;
  // `bilinear` is null in a scale plan.
  const rocsmith::tensor::Instance *scale = nullptr, *bilinear = nullptr;
};
