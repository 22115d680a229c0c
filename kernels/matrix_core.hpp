// Multiplies two tiles in LDS with matrix instructions: each wave keeps `BlocksM` by `BlocksN`
// square blocks of sums, in a workgroup of `WavesM` by `WavesN` by `Layers` waves. The layers share
// the depth of each tile. `Unroll` steps make one pass of the loop over k.
//
// A `Unit` multiplies `kSide` lines of one operand by as many of another. Its lanes come in groups
// of `kSide`. A lane supplies `kValues` of its own line of each operand, and `kShares` groups
// supply different values of k; which values is of no matter, as long as A and B agree. A lane's
// `kSums` sums belong to its own line of the second operand, and to `line(sum, group)` of the
// first. B goes first here, so that lanes run down a column of D and their stores are contiguous.
#pragma once

#include "layout.hpp"
#include "mfma.hpp"
#include "wmma.hpp"

namespace rocsmith {

template <class Unit, u32 WavesM, u32 WavesN, u32 BlocksM, u32 BlocksN, u32 Depth, u32 Layers,
          u32 Pack, u32 Padding, u32 Unroll>
class MatrixCore {
  using Value = typename Unit::Value;
  using Sum = typename Unit::Sum;
  static constexpr u32 kSide = Unit::kSide;
  // One step reads this many values of k into each lane, a pack at a time.
  static constexpr u32 kValues = most(Pack, Unit::kValues);
  static constexpr u32 kStep = kValues * Unit::kShares * Layers;
  static constexpr u32 kProducts = kValues / Unit::kValues;
  // As plain bits, or the compiler takes narrow values apart where they pass from loop to loop.
  using Values = Array<Value, Unit::kValues>;
  using Line = Array<Bits<sizeof(Values)>, kProducts>;
  static_assert(Depth % (Unroll * kStep) == 0);

 public:
  static constexpr u32 kLayers = Layers, kThreads = WavesM * WavesN * Layers * Unit::kLanes;
  static constexpr u32 kRows = BlocksM, kColumns = BlocksN * Unit::kSums;
  // A few blocks are interleaved line by line. That gives each lane adjacent rows of D, and spreads
  // the lines of one wide load over the banks of LDS.
  static constexpr u32 kRun = powerOfTwoIn(BlocksM, least(kWidestBytes / sizeof(Sum), 4));
  static constexpr u32 kRunN = powerOfTwoIn(BlocksN, least(kWidestBytes / sizeof(Sum), 4));
  using LayoutA = LdsLayout<Value, WavesM * BlocksM * kSide, Depth, Pack, kRun, Padding>;
  using LayoutB = LdsLayout<Value, WavesN * BlocksN * kSide, Depth, Pack, kRunN, Padding>;

  // Where in the tile a thread's first sum is, and how far from that its others are.
  ROCSMITH_INLINE static u32 firstRow(u32 thread) {
    return (thread / Unit::kLanes % WavesM * BlocksM * kSide) + (thread % kSide * kRun);
  }
  ROCSMITH_INLINE static u32 firstColumn(u32 thread) {
    return waveColumn(thread) + (Unit::line(0, thread % Unit::kLanes / kSide) * kRunN);
  }
  static constexpr u32 row(u32 i) { return (i / kRun * kRun * kSide) + (i % kRun); }
  static constexpr u32 column(u32 j) {
    return blockColumn(blockOf(j)) + (Unit::line(sumOf(j), 0) * kRunN);
  }

  ROCSMITH_INLINE MatrixCore(u32 thread, LdsBytes a, LdsBytes b) {
    const u32 layer = thread / (kThreads / Layers);
    const u32 k = ((layer * Unit::kShares) + (thread / kSide % Unit::kShares)) * kValues;
    a_ = a + LayoutA::offset({firstRow(thread), k});
    b_ = b + LayoutB::offset({waveColumn(thread) + (thread % kSide * kRunN), k});
#if defined(__gfx908__) && __clang_major__ < 18
    // Where two blocks start as the same value, clang 17 reads all of it with an instruction that
    // takes one register, and then refuses that.
#pragma unroll
    for (u32 block = 0; block < BlocksM * BlocksN; ++block)
      Unit::set(sums_[block / BlocksM][block % BlocksM], 0, afresh(Sum{}));
#endif
  }

  ROCSMITH_INLINE Sum sum(u32 i, u32 j) const { return Unit::get(sums_[blockOf(j)][i], sumOf(j)); }
  ROCSMITH_INLINE void set(u32 i, u32 j, Sum value) {
    Unit::set(sums_[blockOf(j)][i], sumOf(j), value);
  }

  // Multiplies at least the first `depth` values of k. The tiles have zeros after those.
  ROCSMITH_INLINE void accumulate(u32 depth) {
    constexpr u32 chunk = Unroll * kStep;
    LdsBytes a = a_;
    LdsBytes b = b_;
#pragma nounroll
    for (i32 left = i32(depth);; left -= chunk) {
#pragma unroll
      for (u32 k = 0; k < Unroll; ++k) {
        step(a, b);
        a += LayoutA::offset({0, kStep});
        b += LayoutB::offset({0, kStep});
      }
      if (chunk == Depth || left <= i32(chunk)) break;
    }
  }

  // The same in small parts, for a loop that puts other work between them. A step reads a line for
  // each block, and each of its slices is one instruction.
  static constexpr u32 kSteps = Depth / kStep;
  static constexpr u32 kReads = BlocksM + BlocksN, kSlices = kProducts * BlocksM * BlocksN;
  struct Factors {
    Line rows[BlocksM], columns[BlocksN];
  };

  template <u32 Step, u32 Read>
  ROCSMITH_INLINE void read(Factors& factors) const {
    constexpr Place step{0, Step * kStep};
    if constexpr (Read < BlocksM)
      factors.rows[Read] = readLine<LayoutA>(a_ + LayoutA::offset(step), row(Read));
    else
      factors.columns[Read - BlocksM] =
          readLine<LayoutB>(b_ + LayoutB::offset(step), blockColumn(Read - BlocksM));
  }

  template <u32 Slice>
  ROCSMITH_INLINE void multiply(const Factors& factors) {
    constexpr u32 i = Slice % BlocksM;
    constexpr u32 j = Slice / BlocksM % BlocksN;
    constexpr u32 k = Slice / BlocksM / BlocksN;
    sums_[j][i] = product(factors.columns[j].at[k], factors.rows[i].at[k], sums_[j][i]);
  }

  // The compiler leaves matrix instructions where they are.
  template <u32 Slice>
  ROCSMITH_INLINE void settle() const {}

  // Reads later tiles so many bytes further on in LDS.
  ROCSMITH_INLINE void moveBy(i32 bytes) {
    a_ += bytes;
    b_ += bytes;
  }

 private:
  // A thread's columns, in ascending order, take turns among the blocks that are interleaved.
  static constexpr u32 blockOf(u32 j) { return (j / (kRunN * Unit::kSums) * kRunN) + (j % kRunN); }
  static constexpr u32 sumOf(u32 j) { return j / kRunN % Unit::kSums; }
  static constexpr u32 blockColumn(u32 block) {
    return (block / kRunN * kRunN * kSide) + (block % kRunN);
  }
  ROCSMITH_INLINE static u32 waveColumn(u32 thread) {
    return thread / Unit::kLanes / WavesM % WavesN * BlocksN * kSide;
  }

  // The side with fewer blocks is held in registers, and the other passes by it.
  ROCSMITH_INLINE void step(LdsBytes a, LdsBytes b) {
    constexpr bool holdRows = BlocksM <= BlocksN;
    constexpr u32 heldBlocks = holdRows ? BlocksM : BlocksN;
    const auto rowLine = [&](u32 i) { return readLine<LayoutA>(a, row(i)); };
    const auto columnLine = [&](u32 j) { return readLine<LayoutB>(b, blockColumn(j)); };
    Line held[heldBlocks];
#pragma unroll
    for (u32 h = 0; h < heldBlocks; ++h) held[h] = holdRows ? rowLine(h) : columnLine(h);
#pragma unroll
    for (u32 p = 0; p < most(BlocksM, BlocksN); ++p) {
      const Line passing = holdRows ? columnLine(p) : rowLine(p);
#pragma unroll
      for (u32 k = 0; k < kProducts; ++k)
#pragma unroll
        for (u32 h = 0; h < heldBlocks; ++h) {
          if constexpr (holdRows)
            sums_[p][h] = product(passing.at[k], held[h].at[k], sums_[p][h]);
          else
            sums_[h][p] = product(held[h].at[k], passing.at[k], sums_[h][p]);
        }
    }
  }

  ROCSMITH_INLINE static auto product(Bits<sizeof(Values)> column, Bits<sizeof(Values)> row,
                                      typename Unit::Sums sums) {
    return Unit::multiply(__builtin_bit_cast(Values, column), __builtin_bit_cast(Values, row),
                          sums);
  }

  template <class Layout>
  ROCSMITH_INLINE static Line readLine(LdsBytes first, u32 line) {
    using Packed = Bits<Layout::kPackBytes>;
    Array<Packed, kValues / Pack> packs;
#pragma unroll
    for (u32 i = 0; i < kValues / Pack; ++i)
      packs.at[i] = load<Packed>(first + Layout::offset({line, i * Pack}));
    return __builtin_bit_cast(Line, packs);
  }

  LdsBytes a_, b_;
  typename Unit::Sums sums_[BlocksN][BlocksM] = {};
};

}  // namespace rocsmith
