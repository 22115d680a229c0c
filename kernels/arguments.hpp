// The argument blocks that rocBLAS builds for a solution with `sourceKernel: false` and
// `staggerU: 0`, and for the kernel that adds up the parts of a split K.
#pragma once

#include "schedule.hpp"
#include "walk.hpp"

namespace rocsmith {

enum class Batch : u8 { Strided, Pointers };

struct Strides {
  u32 column, batch;
};

enum Matrix : u8 { kD, kC, kA, kB };

// rocBLAS 5 passes a third size and a word for staggering, and leaves every offset to the kernel.
// Later releases add a strided matrix's offset to its address themselves.
#ifdef ROCSMITH_ROCBLAS_5
constexpr bool kRocblas5 = true;
#else
constexpr bool kRocblas5 = false;
#endif
template <Batch Mode>
constexpr bool kHasOffsets = kRocblas5 || Mode == Batch::Pointers;

// Where a batch starts. `address` is that of the first batch, or of an array of pointers. To
// either, `offset` elements are added. The array may be null when its matrix is not needed.
template <class Element, Batch Mode>
ROCSMITH_INLINE GlobalBytes batchStart(u64 address, u64 offset, Strides strides, u64 batch) {
  if constexpr (Mode == Batch::Strided) {
    return GlobalBytes(address) + (((batch * strides.batch) + offset) * sizeof(Element));
  } else {
    // The constant address space makes it a scalar load.
    const auto* array = (const __attribute__((address_space(4))) u64*)address;
    return GlobalBytes(array[batch]) + (offset * sizeof(Element));
  }
}

template <class Scalar, Batch Mode, class Schedule, class Walk, bool Seeded>
struct Arguments {
  // An f16 is passed twice, to fill a word.
  static constexpr u32 kCopies = sizeof(Scalar) == 2 ? 2 : 1;

  u64 tensorSizes[kRocblas5 ? 3 : 2];
  u64 addresses[4];
  u64 offsets[kHasOffsets<Mode> ? 4 : 0];
  Scalar alpha[kCopies], beta[kCopies];
  Strides strides[4];
  u32 m, n, batches, k;
  u32 stagger[kRocblas5 ? 1 : 0];
  Tile tiles;
  PersistentGrid persistent[Schedule::kPersistent ? 1 : 0];
  Bands bands[Walk::kBands];
  // For stochastic rounding.
  u32 seed[Seeded ? 1 : 0];

  template <Matrix Which, class Element>
  ROCSMITH_INLINE GlobalBytes matrix(u32 batch) const {
    u64 offset = 0;  // NOLINT(misc-const-correctness): it changes in other instances.
    if constexpr (kHasOffsets<Mode>) offset = offsets[Which];
    return batchStart<Element, Mode>(addresses[Which], offset, strides[Which], batch);
  }

  // When K is split, this stands in for D.
  ROCSMITH_INLINE GlobalBytes workspace() const { return GlobalBytes(addresses[kD]); }
};

template <class Scalar, Batch Mode>
struct [[gnu::packed, gnu::aligned(4)]] ReduceArguments {
  u64 d, workspace, c;
  u64 offsets[kHasOffsets<Mode> ? 2 : 0];
  Scalar alpha, beta;
  Strides stridesD, stridesWorkspace, stridesC;
  u32 m, n, batches, parts;

  template <Matrix Which, class Element>
  ROCSMITH_INLINE GlobalBytes column(u32 batch, u32 column) const {
    const Strides strides = Which == kD ? stridesD : stridesC;
    u64 offset = 0;
    if constexpr (kHasOffsets<Mode>) offset = offsets[Which];
    return batchStart<Element, Mode>(Which == kD ? d : c, offset, strides, batch) +
           (u64(column) * strides.column * sizeof(Element));
  }
};

}  // namespace rocsmith
