// One GEMM, as the library's tables see it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rocsmith::loader {

struct DataType {
  // As a library file spells it, and as a kernel's name does.
  std::string_view name, letters;
  std::uint32_t bytes;
};

struct Matrix {
  // Of the first batch, or of an array with a pointer to each.
  std::uint64_t address;
  // These three count elements.
  std::uint64_t offset, leading, batchStride;
};

struct Scalar {
  std::array<std::byte, 16> bytes;
  bool isOne, isMinusOne;
};

struct Call {
  DataType a, b, output, compute;
  // `N`, `T` or `C`. A real matrix is never `C`.
  char opA, opB;
  std::uint64_t m, n, k, batches;
  Matrix matrixA, matrixB, matrixC, matrixD;
  Scalar alpha, beta;
  // If not, each matrix is an array of pointers.
  bool strided;
  bool deterministic, cuEfficiency, fp16Alternate, fp16AlternateRounds, stochasticRounding;
  // Whether f32 may be multiplied as xf32.
  bool xf32;
  // How many bytes a solution may ask for.
  std::uint64_t workspace;

  // In the order that predicates number them.
  [[nodiscard]] std::array<std::uint64_t, 4> sizes() const { return {m, n, batches, k}; }
};

struct Gpu {
  // Such as `gfx90a`, and `-xnack+`, `-xnack-` or nothing.
  std::string_view processor, xnack;
  std::uint32_t computeUnits;
  bool integrated;
};

}  // namespace rocsmith::loader
