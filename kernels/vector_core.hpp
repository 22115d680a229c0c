// Multiplies two tiles in LDS with vector instructions: each thread keeps a register tile of
// `TileM` by `TileN` sums, in a workgroup of `GroupM` by `GroupN` by `Layers` threads. The layers
// share the depth of each tile.
//
// `Pack` values of k go through one dot product. `Unroll` steps make one pass of the loop over k.
#pragma once

#include "dual_issue.hpp"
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
  static constexpr bool kDual = kDualIssue<In> && TileM % 2 == 0 && TileN % 2 == 0;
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
      if constexpr (kDual) repeat<kSlices>([&](auto slice) { settle<slice>(); });
      if (chunk == Depth || left <= i32(chunk)) break;
    }
  }

  // The same in small parts, for a loop that puts other work between them. A step reads each run of
  // lines, and a slice multiplies a run of rows by a run of columns. RDNA keeps the last operand
  // from each bank of registers, so within a slice it fetches little but the sums.
  static constexpr u32 kSteps = Depth / (Layers * Pack);
  static constexpr u32 kRowRuns = TileM / kRun, kColumnRuns = TileN / kRunN;
  static constexpr u32 kReads = kRowRuns + kColumnRuns, kSlices = kRowRuns * kColumnRuns;
  // As plain bits, or the compiler takes narrow values apart where they pass from loop to loop.
  struct Factors {
    Bits<kRun * sizeof(Factor)> rows[kRowRuns];
    Bits<kRunN * sizeof(Factor)> columns[kColumnRuns];
  };

  template <u32 Step, u32 Read>
  ROCSMITH_INLINE void read(Factors& factors) const {
    readRun<Read>(a_ + (Step * Layers * LayoutA::kPitch), b_ + (Step * Layers * LayoutB::kPitch),
                  factors);
  }

  template <u32 Slice>
  ROCSMITH_INLINE void multiply(const Factors& factors) {
    using RowRun = Array<Rows, kRun / kPair>;
    using ColumnRun = Array<Factor, kRunN>;
    const auto rows = __builtin_bit_cast(RowRun, factors.rows[Slice / kColumnRuns]);
    const auto columns = __builtin_bit_cast(ColumnRun, factors.columns[Slice % kColumnRuns]);
    const auto sum = [&](u32 i, u32 j) -> Sums& { return sumIn<Slice>(i, j); };
    if constexpr (kDual) {
      multiplyInPairs(rows, columns, sum);
    } else {
#pragma unroll
      for (u32 j = 0; j < kRunN; ++j) {
        const decltype(widen(Rows{})) column = widen(columns.at[j]);
#pragma unroll
        for (u32 i = 0; i < kRun / kPair; ++i)
          sum(i, j) = multiplyAdd(widen(rows.at[i]), column, sum(i, j));
      }
    }
  }

  // Keeps the compiler from putting the slice's products off until their sums are needed.
  template <u32 Slice>
  ROCSMITH_INLINE void settle() {
#pragma unroll
    for (u32 j = 0; j < kRunN; ++j)
#pragma unroll
      for (u32 i = 0; i < kRun / kPair; ++i) {
        if constexpr (!kDual)
          needNow(sumIn<Slice>(i, j));
        else
          pairUp(i, j, [&](u32 i, u32 j) { return sumIn<Slice>(i, j); });
      }
  }

  // Reads later tiles so many bytes further on in LDS.
  ROCSMITH_INLINE void moveBy(i32 bytes) {
    a_ += bytes;
    b_ += bytes;
  }

 private:
  template <u32 Slice>
  ROCSMITH_INLINE Sums& sumIn(u32 i, u32 j) {
    return sums_[(Slice % kColumnRuns * kRunN) + j][(Slice / kColumnRuns * kRun / kPair) + i];
  }

  // What does not go through a dot product is multiplied in the type of the sums.
  template <class T>
  ROCSMITH_INLINE static auto widen(T value) {
    if constexpr (__is_same(T, bf16) || __is_same(T, f16))
      return convert<Compute>(value);
    else
      return value;
  }

  ROCSMITH_INLINE void step(LdsBytes a, LdsBytes b) {
    Factors factors;
    repeat<kReads>([&](auto read) { readRun<read>(a, b, factors); });
    repeat<kSlices>([&](auto slice) { multiply<slice>(factors); });
  }

  template <u32 Read>
  ROCSMITH_INLINE static void readRun(LdsBytes a, LdsBytes b, Factors& factors) {
    if constexpr (Read < kRowRuns)
      readRun<GroupM>(a, Read, factors.rows);
    else
      readRun<GroupN>(b, Read - kRowRuns, factors.columns);
  }

  template <u32 Group, class Run>
  ROCSMITH_INLINE static void readRun(LdsBytes first, u32 number, Run* runs) {
    runs[number] = load<Run>(first + (number * Group * sizeof(Run)));
  }

  LdsBytes a_, b_;
  Sums sums_[TileN][TileM / kPair] = {};
};

}  // namespace rocsmith
