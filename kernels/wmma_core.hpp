// Multiplies two tiles in LDS with RDNA 3's 16x16x16 matrix instructions: each wave keeps
// `BlocksM` by `BlocksN` blocks of sums, in a workgroup of `WavesM` by `WavesN` waves of 32.
//
// Lanes l and l + 16 both supply line l of each operand. Register r of lane l receives the product
// of line 2r + l / 16 of the first operand and line l % 16 of the second. B goes first here, so
// that lanes run down a column of D and their stores are contiguous.
#pragma once

#include "operand.hpp"

namespace rocsmith {

template <class In, class Compute, u32 WavesM, u32 WavesN, u32 BlocksM, u32 BlocksN, u32 Depth>
class WmmaCore {
  static constexpr u32 kBlock = 16, kLanes = 32, kSumsPerLane = kBlock * kBlock / kLanes;
  static constexpr u32 kPack = kWidestBytes / sizeof(In);
  using Pack = Bits<kWidestBytes>;
  using Line = Array<Pack, kBlock / kPack>;
  // An f16 sum has a register to itself, and uses the low half.
  static constexpr u32 kSpacing = sizeof(u32) / sizeof(Compute);
  using Sums = Vector<Compute, kSumsPerLane * kSpacing>;
  static_assert(Depth % kBlock == 0);

 public:
  static constexpr u32 kThreads = WavesM * WavesN * kLanes;
  static constexpr u32 kGatherBytes = 0;
  static constexpr u32 kRows = BlocksM, kColumns = BlocksN * kSumsPerLane;
  static constexpr u32 kRun = powerOfTwoIn(BlocksM, 4);
  // A wave's blocks are interleaved line by line, which gives each lane adjacent rows of D.
  using LayoutA = LdsLayout<In, WavesM * BlocksM * kBlock, Depth, kPack, BlocksM>;
  using LayoutB = LdsLayout<In, WavesN * BlocksN * kBlock, Depth, kPack, BlocksN>;

  ROCSMITH_INLINE explicit WmmaCore(u32 thread)
      : lane_(thread % kBlock),
        half_(thread / kBlock % 2),
        firstM_(thread / kLanes % WavesM * kBlock),
        firstN_(thread / kLanes / WavesM * kBlock) {}

  // Where in the tile this thread's `i`-th row and `j`-th column are.
  ROCSMITH_INLINE u32 row(u32 i) const { return ((firstM_ + lane_) * BlocksM) + i; }
  ROCSMITH_INLINE u32 column(u32 j) const {
    return ((firstN_ + (j / BlocksN * 2) + half_) * BlocksN) + (j % BlocksN);
  }
  ROCSMITH_INLINE Compute sum(u32 i, u32 j) const {
    return sums_[j % BlocksN][i][j / BlocksN * kSpacing];
  }

  ROCSMITH_INLINE void accumulate(LdsBytes a, LdsBytes b) {
    a += LayoutA::offset((firstM_ + lane_) * BlocksM, 0);
    b += LayoutB::offset((firstN_ + lane_) * BlocksN, 0);
#pragma unroll
    for (u32 k = 0; k < Depth; k += kBlock) {
      Line rows[BlocksM];
#pragma unroll
      for (u32 i = 0; i < BlocksM; ++i) rows[i] = read<LayoutA>(a, i, k);
#pragma unroll
      for (u32 j = 0; j < BlocksN; ++j) {
        const Line column = read<LayoutB>(b, j, k);
#pragma unroll
        for (u32 i = 0; i < BlocksM; ++i) sums_[j][i] = multiply(column, rows[i], sums_[j][i]);
      }
    }
  }

  // Every thread has whole sums already.
  ROCSMITH_INLINE static bool gather(LdsBytes /*lds*/) { return true; }

 private:
  template <class Layout>
  ROCSMITH_INLINE static Line read(LdsBytes first, u32 block, u32 k) {
    Line line;
#pragma unroll
    for (u32 i = 0; i < kBlock / kPack; ++i)
      line.at[i] = load<Pack>(first + Layout::offset(block, k + (i * kPack)));
    return line;
  }

  ROCSMITH_INLINE static Sums multiply(Line first, Line second, Sums sums) {
    using Factors = Choose<__is_same(In, i8), Vector<i32, 4>,
                           Vector<Choose<__is_same(In, bf16), short, f16>, kBlock>>;
    const auto x = __builtin_bit_cast(Factors, first);
    const auto y = __builtin_bit_cast(Factors, second);
    if constexpr (__is_same(In, i8))
      return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, x, true, y, sums, false);
    else if constexpr (__is_same(In, bf16))
      return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(x, y, sums);
    else if constexpr (__is_same(Compute, f16))
      return __builtin_amdgcn_wmma_f16_16x16x16_f16_w32(x, y, sums, false);
    else
      return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, sums);
  }

  u32 lane_, half_, firstM_, firstN_;
  Sums sums_[BlocksN][BlocksM] = {};
};

}  // namespace rocsmith
