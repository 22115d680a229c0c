// Multiplies two tiles in LDS with vector instructions: each thread keeps a register tile of
// `TileM` by `TileN` sums, in a workgroup of `GroupM` by `GroupN` by `GroupK` threads. Threads that
// differ only along K share the depth of each tile, and add up their sums at the end.
//
// `Pack` values of k go through one dot product. Without one, values are widened once, on their
// way into LDS, and not at each use.
#pragma once

#include "operand.hpp"

namespace rocsmith {

template <class In, class Compute, u32 GroupM, u32 GroupN, u32 TileM, u32 TileN, u32 Depth,
          u32 GroupK, u32 Pack>
class VectorCore {
  static constexpr u32 kLayer = GroupM * GroupN;
  static constexpr u32 kSteps = Depth / Pack / GroupK;
  using Staged = Choose<(Pack > 1), In, Compute>;
  using Factor = typename Packed<Staged, Pack>::Type;
  static_assert(kSteps * Pack * GroupK == Depth);

  // A thread's lines come in runs, so that one LDS read fetches a run, and a wave's reads and
  // its stores to D are contiguous.
  static constexpr u32 kLongestRun = least(kWidestBytes / sizeof(Factor), 4);
  static constexpr u32 kRunN = powerOfTwoIn(TileN, kLongestRun);

  // Unrolled just enough to hide the loop's own instructions. More only costs compile time.
  static constexpr u32 kUnroll = powerOfTwoIn(kSteps, least(128 / (TileM * TileN), 4));

 public:
  static constexpr u32 kThreads = kLayer * GroupK;
  static constexpr u32 kGatherBytes = (kThreads - kLayer) * TileM * sizeof(Compute);
  static constexpr u32 kRows = TileM, kColumns = TileN;
  static constexpr u32 kRun = powerOfTwoIn(TileM, kLongestRun);
  using LayoutA = LdsLayout<Staged, GroupM * TileM, Depth, Pack, 1>;
  using LayoutB = LdsLayout<Staged, GroupN * TileN, Depth, Pack, 1>;

  ROCSMITH_INLINE explicit VectorCore(u32 thread)
      : m_(thread % GroupM), n_(thread % kLayer / GroupM), k_(thread / kLayer) {}

  // Where in the tile this thread's `i`-th row and `j`-th column are.
  ROCSMITH_INLINE u32 row(u32 i) const { return (((i / kRun * GroupM) + m_) * kRun) + (i % kRun); }
  ROCSMITH_INLINE u32 column(u32 j) const {
    return (((j / kRunN * GroupN) + n_) * kRunN) + (j % kRunN);
  }
  ROCSMITH_INLINE Compute sum(u32 i, u32 j) const { return sums_[j][i]; }

  ROCSMITH_INLINE void accumulate(LdsBytes a, LdsBytes b) {
    a += LayoutA::offset(row(0), k_ * kSteps * Pack);
    b += LayoutB::offset(column(0), k_ * kSteps * Pack);
#pragma nounroll
    for (u32 done = 0; done < kSteps; done += kUnroll) {
#pragma unroll
      for (u32 k = 0; k < kUnroll; ++k) {
        step(a, b);
        a += LayoutA::kPitch;
        b += LayoutB::kPitch;
      }
    }
  }

  // Adds up the sums along K, a column at a time. Returns whether this thread has the totals.
  ROCSMITH_INLINE bool gather(LdsBytes lds) {
    if constexpr (GroupK > 1) {
      const auto slot = [&](u32 k, u32 i) {
        return lds + ((((((k - 1) * TileM) + i) * kLayer) + (n_ * GroupM) + m_) * sizeof(Compute));
      };
#pragma unroll
      for (u32 j = 0; j < TileN; ++j) {
        ldsBarrier();
        if (k_ != 0) {
#pragma unroll
          for (u32 i = 0; i < TileM; ++i) store(slot(k_, i), sums_[j][i]);
        }
        ldsBarrier();
#pragma nounroll
        for (u32 k = 1; k < GroupK; ++k)
#pragma unroll
          for (u32 i = 0; i < TileM; ++i)
            sums_[j][i] = plus(sums_[j][i], load<Compute>(slot(k, i)));
      }
    }
    return k_ == 0;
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

  u32 m_, n_, k_;
  Compute sums_[TileN][TileM] = {};
};

}  // namespace rocsmith
