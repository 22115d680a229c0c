// Turns tensors with modes into the matrix product that an instance computes: D[M,N] is the sum
// over K of A[M,K] B[N,K], where each of M, N and K is a group of modes.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "instance.hpp"
#include "tensor.hpp"

namespace rocsmith::tensor {

// A tensor as one contraction uses it.
struct LabelledTensor {
  // A, B, C or D.
  std::string name;
  // By mode.
  std::map<std::int32_t, Axis> axes;
};

// `modes` has an entry for each axis of `tensor`.
LabelledTensor label(const std::string& name, const hiptensorTensorDescriptor& tensor,
                     const std::int32_t* modes);

// The modes, extents and strides, for the log.
std::string describe(const LabelledTensor& tensor);

struct Problem {
  Shapes shapes;
  // Whether the instance gets B as its A, and A as its B. An instance writes fastest along N, so
  // the tensor that has D's fastest mode must be its B.
  bool isSwapped;
  // The groups that A and B are fastest along, such as `kn`.
  std::string layout;
  // The products of the extents in each group.
  std::uint64_t m, n, k;

  [[nodiscard]] std::uint64_t operations() const { return 2 * m * n * k; }

  [[nodiscard]] std::uint64_t bytes(bool isDouble, bool isBilinear) const {
    const std::uint64_t elements = (m * k) + (n * k) + (m * n * (isBilinear ? 2 : 1));
    return elements * (isDouble ? sizeof(double) : sizeof(float));
  }
};

// Refuses modes that do not make a contraction. For a scale contraction, `c` is D again.
Problem makeProblem(const LabelledTensor& a, const LabelledTensor& b, const LabelledTensor& c,
                    const LabelledTensor& d);

}  // namespace rocsmith::tensor
