// The argument block that rocBLAS builds for a solution with `sourceKernel: false`,
// `staggerU: 0`, `workGroupMapping: 1` and `globalSplitU: 1`.
#pragma once

#include "numbers.hpp"

namespace rocsmith {

enum class Batch : u8 { Strided, Pointers };

struct Strides {
  u32 column, batch;
};

enum Matrix : u8 { kD, kC, kA, kB };

template <class Scalar, Batch Mode>
struct Arguments {
  // An f16 is passed twice, to fill a word.
  static constexpr u32 kCopies = sizeof(Scalar) == 2 ? 2 : 1;

  u64 tensorSizes[2];
  // The address of each matrix. For pointer arrays: the address of each array, and then an
  // offset in elements for each.
  u64 addresses[Mode == Batch::Strided ? 4 : 8];
  Scalar alpha[kCopies], beta[kCopies];
  Strides strides[4];
  u32 m, n, batches, k;

  // Where this workgroup's batch of `Which` starts. It reads the pointer array, which may be
  // null when the matrix is not needed.
  template <Matrix Which, class Element>
  ROCSMITH_INLINE GlobalBytes matrix() const {
    const u64 batch = __ockl_get_group_id(2);
    if constexpr (Mode == Batch::Strided) {
      return GlobalBytes(addresses[Which]) + (batch * strides[Which].batch * sizeof(Element));
    } else {
      // The constant address space makes it a scalar load.
      const auto* array = (const __attribute__((address_space(4))) u64*)addresses[Which];
      return GlobalBytes(array[batch]) + (addresses[4 + Which] * sizeof(Element));
    }
  }
};

}  // namespace rocsmith
