// What the library knows of an instance. Nothing here needs Composable Kernel's headers.
#pragma once

#include <hip/hip_runtime_api.h>

#include <string_view>
#include <vector>

namespace rocsmith::tensor {

// How many modes there are in each of the groups M, N and K.
constexpr int kModes = 3;

// Two groups of modes, one after the other. A group is filled from the front with extents of 1.
struct Shape {
  std::vector<int> extents, strides;
};

// A is over M and K, B over N and K, and C and D over M and N.
struct Shapes {
  Shape a, b, c, d;
};

struct Operands {
  double alpha, beta;
  const void *a, *b, *c;
  void* d;
};

struct Instance {
  // Such as `bilinear f32 kn`.
  const char* name;
  bool isDouble, isBilinear;
  // The groups that it reads A and B along, such as `kn`; or `any`.
  std::string_view layout;
  bool (*takes)(const Shapes& shapes);
  // Throws if the launch fails.
  void (*run)(const Shapes& shapes, const Operands& operands, hipStream_t stream);
};

// Each adds itself as the library is loaded.
std::vector<Instance>& instances();

}  // namespace rocsmith::tensor
