// Moves tiles of A or B from global memory, through registers, into LDS.
#pragma once

#include "numbers.hpp"
#include "source.hpp"

namespace rocsmith {

// How threads share a tile that is `inner` long in the direction of memory, and `outer` in the
// other. They form a grid that is repeated over the tile, so all of a thread's addresses are
// constant distances from its first.
struct Sharing {
  u32 width, innerThreads, outerThreads;

  static constexpr Sharing choose(u32 inner, u32 outer, u32 threads, u32 interleave, u32 widest,
                                  u32 narrowest) {
    // The widest load that leaves every thread something to do.
    for (u32 width = powerOfTwoIn(inner, widest);; width /= 2) {
      const u32 innerThreads = commonDivisor(inner / width, threads / interleave);
      const u32 outerThreads = powerOfTwoIn(outer, threads / innerThreads);
      if (width <= narrowest || 2 * innerThreads * outerThreads > threads)
        return {width, innerThreads, outerThreads};
    }
  }
};

template <class Source, class Layout, Change How, u32 Threads>
class Operand {
  using In = typename Source::Value;
  using Staged = typename Layout::Element;
  static constexpr bool kAcross = Source::kWay == Contiguous::Across;
  static constexpr u32 kInner = kAcross ? Layout::kLines : Layout::kDepth;
  static constexpr u32 kOuter = kAcross ? Layout::kDepth : Layout::kLines;
  static constexpr u32 kInterleave = kAcross ? 1 : Layout::kInterleave;
  // Where a load is taken apart into wide packs, more lines for a thread mean more bank conflicts.
  static constexpr u32 kWidest = kAcross && Layout::kPack > 1 && Layout::kPackBytes > 4
                                     ? most(8 / sizeof(In), Layout::kInterleave)
                                     : kWidestBytes / sizeof(In);
  static constexpr Sharing kSharing =
      Sharing::choose(kInner, kOuter, Threads, kInterleave, kWidest, most(4 / sizeof(In), 1));
  static constexpr u32 kWidth = kSharing.width;
  static constexpr u32 kInnerThreads = kSharing.innerThreads, kOuterThreads = kSharing.outerThreads;
  static constexpr u32 kBusy = kInnerThreads * kOuterThreads;
  static constexpr u32 kInnerLoads = kInner / kWidth / kInnerThreads;
  static constexpr u32 kOuterLoads = kOuter / kOuterThreads;
  // To transpose in registers, a thread loads this many neighbours in k.
  static constexpr u32 kStack = kAcross ? powerOfTwoIn(kOuterLoads, Layout::kPack) : 1;
  // How many values of one load are adjacent in LDS too.
  static constexpr u32 kAdjacent =
      kAcross ? (Layout::kInterleave == 1 && kStack == Layout::kPack ? kWidth : 1) : Layout::kPack;
  static constexpr u32 kRun =
      powerOfTwoIn(commonDivisor(kWidth, kAdjacent), kWidestBytes / sizeof(Staged) / kStack);
  using Fetched = Bits<sizeof(In) * kWidth>;

 public:
  // A tile can be moved in so many independent pieces.
  static constexpr u32 kPieces = kOuterLoads / kStack * kInnerLoads;
  // A source that never reads past an edge can lose values in every tile.
  static constexpr bool kLosesOnlyAtTheEnd = Source::kOverreads;

  ROCSMITH_INLINE Operand(Strip<In, Source::kWay> strip, u32 thread, LdsBytes lds)
      : source_(strip, first(thread), idle(thread)),
        thread_(thread),
        lds_(lds),
        firstInLds_(lds + Layout::offset(first(thread))) {}

  // Tells how many values of k are left for the next fetch. Only the first and those near the end
  // need to know. Past the end the count is negative.
  ROCSMITH_INLINE void limit(i32 remaining) { source_.limit(remaining); }

  // Starts loading a tile into registers.
  ROCSMITH_INLINE void fetch() {
    if constexpr (kOuterLoads > 1) source_.rewind();
#pragma unroll
    for (u32 o = 0; o < kOuterLoads; ++o)
#pragma unroll
      for (u32 i = 0; i < kInnerLoads; ++i)
        fetched_[o][i] = source_.template load<Fetched>(step(o, i));
  }

  ROCSMITH_INLINE void advance() { source_.advance(); }

  // Makes zeros of what the fetched tile has beyond the end of k.
  ROCSMITH_INLINE void trim(u32 remaining) {
    if constexpr (!kAcross && Source::kOverreads) {
      using Word = Bits<least(sizeof(Fetched), 4)>;
      constexpr u32 words = sizeof(Fetched) / sizeof(Word);
      const u32 bytes = (remaining - first(afresh(thread_)).k) * sizeof(In);
#pragma unroll
      for (u32 i = 0; i < kInnerLoads; ++i) {
        Array<Word, words> mask;
#pragma unroll
        for (u32 w = 0; w < words; ++w)
          mask.at[w] = Word(lowBytes(i32(bytes - (step(0, i).k * sizeof(In)) - (w * 4))));
#pragma unroll
        for (u32 o = 0; o < kOuterLoads; ++o) fetched_[o][i] &= __builtin_bit_cast(Fetched, mask);
      }
    }
  }

  // Puts the fetched tile into LDS.
  ROCSMITH_INLINE void stage() {
    if (idle(thread_)) return;
#pragma unroll
    for (u32 o = 0; o < kOuterLoads; o += kStack)
#pragma unroll
      for (u32 i = 0; i < kInnerLoads; ++i)
#pragma unroll
        for (u32 e = 0; e < kWidth; e += kRun) stageRun(o, i, e);
  }

  // Puts one piece of the fetched tile into LDS, and starts loading that piece of the next tile.
  template <u32 Piece>
  ROCSMITH_INLINE void move() {
    constexpr u32 o = Piece / kInnerLoads * kStack;
    constexpr u32 i = Piece % kInnerLoads;
    if (!idle(thread_)) {
#pragma unroll
      for (u32 e = 0; e < kWidth; e += kRun) stageRun(o, i, e);
    }
    if constexpr (kOuterLoads > 1) source_.rewind();
#pragma unroll
    for (u32 s = o; s < o + kStack; ++s)
      fetched_[s][i] = source_.template load<Fetched>(step(s, i));
  }

  // Stages later tiles so many bytes further on in LDS.
  ROCSMITH_INLINE void moveBy(i32 bytes) {
    lds_ += bytes;
    firstInLds_ += bytes;
  }

  // A tile needs mending if fewer values of k than this are left, of `depth` in all.
  ROCSMITH_INLINE u32 mendBelow(u32 depth) const { return source_.losesBelow(depth, kWidth); }

  // Stages the corner of the tile in which the source loses values again, one by one. The source
  // has advanced by `tilesAhead` since that tile.
  ROCSMITH_INLINE void mend(u32 remaining, u32 tilesAhead) const {
    constexpr Place corner = Source::lost({Layout::kLines, Layout::kDepth}, kWidth);
    if constexpr (corner.line != 0) {
      auto strip = source_.strip();
      strip.start -= strip.template offset<u64>({0, tilesAhead * Layout::kDepth});
      const u32 depth = least(remaining, Layout::kDepth);
#pragma nounroll
      for (u32 i = afresh(thread_); i < corner.line * corner.k; i += Threads) {
        const Place at{strip.lines - 1 - (i % corner.line), depth - 1 - (i / corner.line)};
        if (at.line < Layout::kLines && at.k < Layout::kDepth) {
          const In value = load<In>(strip.start + strip.template offset<u64>(at));
          store(lds_ + Layout::offset(at), changed<Staged, How>(value));
        }
        if constexpr (Threads >= corner.line * corner.k) break;
      }
    }
  }

 private:
  ROCSMITH_INLINE static bool idle(u32 thread) { return kBusy < Threads && thread >= kBusy; }

  // Neighbouring threads read neighbouring addresses, and then write neighbouring lines of LDS.
  ROCSMITH_INLINE static Place first(u32 thread) {
    const u32 inner = thread % kInnerThreads * kWidth;
    const u32 outer = thread / kInnerThreads;
    constexpr u32 slots = kOuterThreads / kInterleave;
    if constexpr (kAcross) return {inner, outer * kStack};
    return {kInterleave == 1 ? outer : (outer % slots * kInterleave) + (outer / slots), inner};
  }

  ROCSMITH_INLINE static Place step(u32 outerLoad, u32 innerLoad) {
    const u32 inner = innerLoad * kInnerThreads * kWidth;
    const u32 outer = (outerLoad / kStack * kStack * kOuterThreads) + (outerLoad % kStack);
    return kAcross ? Place{inner, outer} : Place{outer, inner};
  }

  // A word with its first `count` bytes set.
  ROCSMITH_INLINE static u32 lowBytes(i32 count) {
    if constexpr (sizeof(In) >= 4) return count > 0 ? ~0U : 0;
    const i32 bytes = __builtin_elementwise_min(__builtin_elementwise_max(count, 0), 4);
    return ~u32(~u64(0) << (8 * bytes));
  }

  ROCSMITH_INLINE void stageRun(u32 o, u32 i, u32 first) {
    Array<Staged, kRun * kStack> run;
#pragma unroll
    for (u32 s = 0; s < kStack; ++s) {
      const auto values = __builtin_bit_cast(Array<In, kWidth>, fetched_[o + s][i]);
#pragma unroll
      for (u32 e = 0; e < kRun; ++e)
        run.at[(e * kStack) + s] = changed<Staged, How>(values.at[first + e]);
    }
    Place at = step(o, i);
    (kAcross ? at.line : at.k) += first;
    store(firstInLds_ + Layout::offset(at), run);
  }

  Source source_;
  u32 thread_;
  LdsBytes lds_, firstInLds_;
  Fetched fetched_[kOuterLoads][kInnerLoads];
};

}  // namespace rocsmith
