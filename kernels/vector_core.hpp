// Multiplies two tiles in LDS with vector instructions: each thread keeps a register tile of
// `TileM` by `TileN` sums, in a workgroup of `GroupM` by `GroupN` threads.
#pragma once

#include "operand.hpp"

namespace rocsmith {

template <class In, class Compute, u32 GroupM, u32 GroupN, u32 TileM, u32 TileN, u32 Depth>
class VectorCore {
  // int8 goes four at a time through a dot product. Other types are widened once, on their
  // way into LDS, and not at each use.
  static constexpr bool kDot = __is_same(In, i8);
  static constexpr u32 kPack = kDot ? 4 : 1;
  using Staged = Choose<kDot, In, Compute>;
  using Factor = Choose<kDot, Vector<i8, 4>, Compute>;

  // A thread's lines come in runs, so that one LDS read fetches a run, and a wave's reads and
  // its stores to D are contiguous.
  static constexpr u32 kLongestRun = least(kWidestBytes / sizeof(Factor), 4);
  static constexpr u32 kRunN = powerOfTwoIn(TileN, kLongestRun);

  // Unrolled just enough to hide the loop's own instructions. More only costs compile time.
  static constexpr u32 kUnroll = powerOfTwoIn(Depth / kPack, least(128 / (TileM * TileN), 4));

 public:
  static constexpr u32 kThreads = GroupM * GroupN;
  static constexpr u32 kRows = TileM, kColumns = TileN;
  static constexpr u32 kRun = powerOfTwoIn(TileM, kLongestRun);
  using LayoutA = LdsLayout<Staged, GroupM * TileM, Depth, kPack, 1>;
  using LayoutB = LdsLayout<Staged, GroupN * TileN, Depth, kPack, 1>;

  ROCSMITH_INLINE explicit VectorCore(u32 thread) : m_(thread % GroupM), n_(thread / GroupM) {}

  // Where in the tile this thread's `i`-th row and `j`-th column are.
  ROCSMITH_INLINE u32 row(u32 i) const { return (((i / kRun * GroupM) + m_) * kRun) + (i % kRun); }
  ROCSMITH_INLINE u32 column(u32 j) const {
    return (((j / kRunN * GroupN) + n_) * kRunN) + (j % kRunN);
  }
  ROCSMITH_INLINE Compute sum(u32 i, u32 j) const { return sums_[j][i]; }

  ROCSMITH_INLINE void accumulate(LdsBytes a, LdsBytes b) {
    a += LayoutA::offset(row(0), 0);
    b += LayoutB::offset(column(0), 0);
#pragma nounroll
    for (u32 done = 0; done < Depth / kPack; done += kUnroll) {
#pragma unroll
      for (u32 k = 0; k < kUnroll; ++k) {
        step(a, b);
        a += LayoutA::kPitch;
        b += LayoutB::kPitch;
      }
    }
  }

 private:
  ROCSMITH_INLINE void step(LdsBytes a, LdsBytes b) {
    Array<Factor, kRun> rows[TileM / kRun];
    Array<Factor, kRunN> columns[TileN / kRunN];
    read<GroupM>(a, rows);
    read<GroupN>(b, columns);
#pragma unroll
    for (u32 j = 0; j < TileN; ++j)
#pragma unroll
      for (u32 i = 0; i < TileM; ++i)
        sums_[j][i] =
            multiplyAdd(rows[i / kRun].at[i % kRun], columns[j / kRunN].at[j % kRunN], sums_[j][i]);
  }

  template <u32 Group, class Run, u32 Runs>
  ROCSMITH_INLINE static void read(LdsBytes first, Run (&runs)[Runs]) {
#pragma unroll
    for (u32 i = 0; i < Runs; ++i) runs[i] = load<Run>(first + (i * Group * sizeof(Run)));
  }

  u32 m_, n_;
  Compute sums_[TileN][TileM] = {};
};

}  // namespace rocsmith
