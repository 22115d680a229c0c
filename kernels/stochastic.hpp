// Stochastic rounding: a result becomes one of its two neighbours by chance, and is right on
// average.
#pragma once

#include "product.hpp"

namespace rocsmith {

// An 8-bit float as a type of D that is rounded so.
template <class Narrow>
struct Stochastic : Narrow {
  using Narrow::Narrow;
};

template <class Out>
inline constexpr bool kIsStochastic = false;
template <class Narrow>
inline constexpr bool kIsStochastic<Stochastic<Narrow>> = true;

// A step of the epilogue. It leaves values that `Out` holds exactly, so they are stored as they
// are.
template <class Out>
class RoundStochastically : public NoSteps {
 public:
  ROCSMITH_INLINE RoundStochastically(u32 seed, const Share& share)
      : seed_(mixed(seed + share.batch)), row_(share.row), column_(share.column) {}

  template <u32 Rows, class Sums, class ColumnOf>
  ROCSMITH_INLINE void after(Sums& sums, u32 row, ColumnOf columnOf) const {
#pragma unroll
    for (u32 g = 0; g < sizeof(sums) / sizeof(sums[0]); ++g) {
      const u32 ofColumn = mixed(seed_ + column_ + columnOf(g));
#pragma unroll
      for (u32 e = 0; e < Rows; ++e)
        sums[g][e] = f32(Out(sums[g][e], mixed(ofColumn + row_ + row + e)));
    }
  }

 private:
  // Each bit of the result depends on every bit of `number`.
  ROCSMITH_INLINE static u32 mixed(u32 number) {
    constexpr u32 kOdd = 0x9e3779b1;
    number = (number ^ (number >> 16)) * kOdd;
    number = (number ^ (number >> 15)) * kOdd;
    return number ^ (number >> 16);
  }

  u32 seed_, row_, column_;
};

}  // namespace rocsmith
