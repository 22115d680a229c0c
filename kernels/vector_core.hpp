// Multiplies two tiles in LDS with vector instructions: each thread keeps a register tile of
// `TileM` by `TileN` sums, in a workgroup of `GroupM` by `GroupN` by `Layers` threads. The layers
// share the depth of each tile.
//
// `Pack` values of k go through one dot product. `Unroll` steps make one pass of the loop over k.
#pragma once

#include "layout.hpp"
#include "numbers.hpp"

namespace rocsmith {

template <class In, class Compute, u32 GroupM, u32 GroupN, u32 TileM, u32 TileN, u32 Depth,
          u32 Layers, u32 Pack, u32 Padding, u32 Unroll>
class VectorCore {
  using Factor = typename Packed<In, Pack>::Type;
  static_assert(Depth % (Unroll * Layers * Pack) == 0);

  // A thread's lines come in runs, so that one LDS read fetches a run, and a wave's reads and
  // its stores to D are contiguous.
  static constexpr u32 kLongestRun = kWidestBytes / sizeof(Factor);
  static constexpr u32 kRunN = powerOfTwoIn(TileN, kLongestRun);
  // Packed arithmetic does two rows at once.
#if defined(__gfx90a__) || defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || \
    defined(__gfx950__) || defined(__gfx9_4_generic__)
  static constexpr bool kPacks = __is_same(Compute, f16) || __is_same(In, f32);
#else
  static constexpr bool kPacks = __is_same(Compute, f16);
#endif
  static constexpr u32 kPair = kPacks && TileM % 2 == 0 ? 2 : 1;
  using Rows = typename Packed<Factor, kPair>::Type;
  using Sums = typename Packed<Compute, kPair>::Type;

 public:
  static constexpr u32 kLayers = Layers, kThreads = GroupM * GroupN * Layers;
  static constexpr u32 kRows = TileM, kColumns = TileN;
  static constexpr u32 kRun =
      powerOfTwoIn(TileM, least(kLongestRun, kWidestBytes / sizeof(Compute)));
  using LayoutA = LdsLayout<In, GroupM * TileM, Depth, Pack, 1, Padding>;
  using LayoutB = LdsLayout<In, GroupN * TileN, Depth, Pack, 1, Padding>;

  // Where in the tile a thread's first sum is, and how far from that its others are.
  ROCSMITH_INLINE static u32 firstRow(u32 thread) { return thread % GroupM * kRun; }
  ROCSMITH_INLINE static u32 firstColumn(u32 thread) { return thread / GroupM % GroupN * kRunN; }
  static constexpr u32 row(u32 i) { return (i / kRun * GroupM * kRun) + (i % kRun); }
  static constexpr u32 column(u32 j) { return (j / kRunN * GroupN * kRunN) + (j % kRunN); }

  ROCSMITH_INLINE VectorCore(u32 thread, LdsBytes a, LdsBytes b) {
    const u32 k = thread / (GroupM * GroupN) * Pack;
    a_ = a + LayoutA::offset({firstRow(thread), k});
    b_ = b + LayoutB::offset({firstColumn(thread), k});
  }

  ROCSMITH_INLINE Compute sum(u32 i, u32 j) const {
    if constexpr (kPair == 1)
      return sums_[j][i];
    else
      return sums_[j][i / 2][i % 2];
  }
  ROCSMITH_INLINE void set(u32 i, u32 j, Compute value) {
    if constexpr (kPair == 1)
      sums_[j][i] = value;
    else
      sums_[j][i / 2][i % 2] = value;
  }

  // Multiplies at least the first `depth` values of k. The tiles have zeros after those.
  ROCSMITH_INLINE void accumulate(u32 depth) {
    constexpr u32 chunk = Unroll * Layers * Pack;
    LdsBytes a = a_;
    LdsBytes b = b_;
#pragma nounroll
    for (i32 left = i32(depth);; left -= chunk) {
#pragma unroll
      for (u32 k = 0; k < Unroll; ++k) {
        step(a, b);
        a += Layers * LayoutA::kPitch;
        b += Layers * LayoutB::kPitch;
      }
      if (chunk == Depth || left <= i32(chunk)) break;
    }
  }

 private:
  // What does not go through a dot product is multiplied in the type of the sums.
  template <class T>
  ROCSMITH_INLINE static auto widen(T value) {
    if constexpr (__is_same(T, bf16) || __is_same(T, f16))
      return convert<Compute>(value);
    else
      return value;
  }

  ROCSMITH_INLINE void step(LdsBytes a, LdsBytes b) {
    constexpr u32 run = kRun / kPair;
    Array<Rows, run> rows[TileM / kRun];
    Array<Factor, kRunN> columns[TileN / kRunN];
    read<GroupM>(a, rows);
    read<GroupN>(b, columns);
#pragma unroll
    for (u32 j = 0; j < TileN; ++j) {
      const decltype(widen(Rows{})) column = widen(columns[j / kRunN].at[j % kRunN]);
#pragma unroll
      for (u32 i = 0; i < TileM / kPair; ++i)
        sums_[j][i] = multiplyAdd(widen(rows[i / run].at[i % run]), column, sums_[j][i]);
    }
  }

  template <u32 Group, class Run, u32 Runs>
  ROCSMITH_INLINE static void read(LdsBytes first, Run (&runs)[Runs]) {
#pragma unroll
    for (u32 i = 0; i < Runs; ++i) runs[i] = load<Run>(first + (i * Group * sizeof(Run)));
  }

  LdsBytes a_, b_;
  Sums sums_[TileN][TileM / kPair] = {};
};

}  // namespace rocsmith
