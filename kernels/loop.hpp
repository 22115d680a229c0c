// The loop over K. Each pass moves a tile of A and one of B from global memory, through registers,
// into LDS, where a core multiplies them. `a` and `b` are `Operand`s, and `depth` is not zero.
#pragma once

#include "source.hpp"

namespace rocsmith {

// Staging a tile and multiplying it take turns, while the next tile is fetched. This needs few
// registers and little code, and relies on other workgroups to keep the ALUs busy meanwhile.
struct TakingTurns {
  static constexpr u32 kBuffers = 1;

  template <class Core, class A, class B>
  ROCSMITH_INLINE static void run(Core& core, A& a, B& b, u32 depth) {
    constexpr u32 kDepth = Core::LayoutA::kDepth;
    u32 remaining = depth;
    const u32 mendBelow = most(a.mendBelow(remaining), b.mendBelow(remaining));
    const u32 careBelow = most(mendBelow, (2 * kDepth) + kWordSlack);
    a.limit(remaining);
    b.limit(remaining);
    a.fetch();
    b.fetch();
    do {
      if (__builtin_expect(remaining < kDepth, 0)) {
        a.trim(remaining);
        b.trim(remaining);
      }
      a.stage();
      b.stage();
      ldsBarrier();
      bool more = true;
      if (__builtin_expect(remaining < careBelow, 0)) {
        if (remaining < mendBelow) {
          a.mend(remaining, 0);
          b.mend(remaining, 0);
          ldsBarrier();
        }
        more = remaining > kDepth;
        a.limit(remaining - kDepth);
        b.limit(remaining - kDepth);
      }
      // Under the condition, clang 22 hoists these and then loses their result on one path.
      a.advance();
      b.advance();
      if (more) {
        a.fetch();
        b.fetch();
      }
      core.accumulate(least(remaining, kDepth));
      ldsBarrier();
      remaining -= kDepth;
    } while (i32(remaining) > 0);
  }
};

// One wave keeps the ALUs busy by itself. A tile is multiplied in steps, and each step in slices.
// Between the slices go the reads of LDS for the next step, the staging of the next tile, and the
// fetch of the tile after that.
//
// With two buffers in LDS, staging has nearly the whole pass, and one barrier is enough. With one,
// it has to wait at a second barrier until the tile's last step has been read.
//
// No pass is special: past the end of K, fetches give zeros without touching memory.
template <u32 Buffers>
struct Overlapped {
  static constexpr u32 kBuffers = Buffers;

  template <class Core, class A, class B>
  ROCSMITH_INLINE static void run(Core& core, A& a, B& b, u32 depth) {
    Passes<Core, A, B>{core, a, b, i32(depth), most(a.mendBelow(depth), b.mendBelow(depth))}.run();
  }

 private:
  template <class Core, class A, class B>
  struct Passes {
    static constexpr i32 kDepth = Core::LayoutA::kDepth;
    static constexpr u32 kSteps = Core::kSteps, kSlices = Core::kSlices;
    static constexpr u32 kPieces = A::kPieces + B::kPieces;
    // A step's reads go before this many of its slices, which leaves the others to hide them.
    static constexpr u32 kReadingSlices = most(kSlices / 2, 1);
    // The slices of a pass, by number, among which the next tile is staged.
    static constexpr u32 kEndOfStaging = (kSteps - 1) * kSlices;
    static constexpr u32 kStartOfStaging =
        Buffers == 2 ? 0 : kEndOfStaging - (kSlices - (kSlices / 2));
    static_assert(kSteps % 2 == 0, "the two sets of factors take turns");
    static_assert(A::kLosesOnlyAtTheEnd && B::kLosesOnlyAtTheEnd, "only the last tiles are mended");

    Core& core;
    A& a;
    B& b;
    // The values of K in the tile that is being multiplied, and after it.
    i32 remaining;
    u32 mendBelow;
    // From the buffer that is being multiplied to the other one.
    i32 toOtherBuffer = Buffers == 2 ? Core::LayoutA::kBytes + Core::LayoutB::kBytes : 0;
    typename Core::Factors factors[2] = {};

    ROCSMITH_INLINE void run() {
      stageFirstTile();
      finishStaging();
      repeat<Core::kReads>([&](auto read) { core.template read<0, read>(factors[0]); });
      do {
        repeat<kSteps - 1>([&](auto number) { step<number>(); });
        remaining -= kDepth;
        core.moveBy(toOtherBuffer);
        toOtherBuffer = -toOtherBuffer;
        finishStaging();
        step<kSteps - 1>();
      } while (remaining > 0);
      // Other waves are still reading LDS, through which the layers add up their sums.
      if constexpr (Core::kLayers > 1) ldsBarrier();
    }

    ROCSMITH_INLINE void stageFirstTile() {
      limit(remaining);
      a.fetch();
      b.fetch();
      trim(remaining);
      advance();
      limit(remaining - kDepth);
      repeat<kPieces>([&](auto piece) { move<piece>(); });
    }

    // Completes the tile that has been staged, and gets ready to move the next one, which is in
    // registers, and to fetch the one after that.
    ROCSMITH_INLINE void finishStaging() {
      ldsBarrier();
      if (__builtin_expect(remaining < (3 * kDepth) + i32(kWordSlack), 0)) {
        if (remaining > 0 && u32(remaining) < mendBelow) {
          // The sources are one tile ahead of LDS, at the tile that is in registers.
          a.mend(remaining, 1);
          b.mend(remaining, 1);
          ldsBarrier();
        }
        if (remaining > kDepth) trim(remaining - kDepth);
        limit(remaining - (2 * kDepth));
      }
      advance();
      a.moveBy(toOtherBuffer);
      b.moveBy(toOtherBuffer);
    }

    template <u32 Step>
    ROCSMITH_INLINE void step() {
      repeat<kSlices>([&](auto slice) {
        constexpr u32 number = (Step * kSlices) + slice;
        // With one buffer, the last reads of a tile all come before its barrier.
        constexpr bool hurries = Buffers == 1 && Step == kSteps - 2;
        spread<Core::kReads, hurries ? most(kSlices / 4, 1) : kReadingSlices, slice>(
            [&](auto read) {
              core.template read<(Step + 1) % kSteps, read>(factors[(Step + 1) % 2]);
            });
        if constexpr (Buffers == 1 && number == kStartOfStaging) ldsBarrier();
        if constexpr (number >= kStartOfStaging)
          spread<kPieces, kEndOfStaging - kStartOfStaging, number - kStartOfStaging>(
              [&](auto piece) { move<piece>(); });
        keepOrder();
        core.template multiply<slice>(factors[Step % 2]);
        core.template settle<slice>();
        keepOrder();
      });
    }

    // Calls `action` for the share of `Count` things that falls to `Slot`, of so many `Slots`.
    template <u32 Count, u32 Slots, u32 Slot, class Action>
    ROCSMITH_INLINE static void spread(Action action) {
      constexpr u32 first = least(((Slot * Count) + Slots - 1) / Slots, Count);
      constexpr u32 end = least((((Slot + 1) * Count) + Slots - 1) / Slots, Count);
      repeat<end - first>([&](auto index) { action(Index<first + index>{}); });
    }

    template <u32 Piece>
    ROCSMITH_INLINE void move() {
      if constexpr (Piece < A::kPieces)
        a.template move<Piece>();
      else
        b.template move<Piece - A::kPieces>();
    }

    ROCSMITH_INLINE void limit(i32 values) {
      a.limit(values);
      b.limit(values);
    }
    ROCSMITH_INLINE void trim(i32 values) {
      if (values >= kDepth) return;
      a.trim(values);
      b.trim(values);
    }
    ROCSMITH_INLINE void advance() {
      a.advance();
      b.advance();
    }
  };
};

}  // namespace rocsmith
