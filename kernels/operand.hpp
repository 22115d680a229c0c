// Moves tiles of A or B from global memory, through registers, into LDS.
//
// A "line" is a row of op(A) or a column of op(B). A tile has `Lines` of them, each `Depth` long.
#pragma once

#include "numbers.hpp"

namespace rocsmith {

// Which way a matrix is contiguous in memory: across its lines, or along each.
enum class Contiguous : u8 { Across, Along };

// How a tile lies in LDS: `Pack` values of one line that are neighbours in k, then the same for
// the next line. Lines that are `Interleave` apart become neighbours, for cores whose lanes take
// every `Interleave`-th line.
template <class Value, u32 Lines, u32 Depth, u32 Pack, u32 Interleave>
struct LdsLayout {
  using Element = Value;
  static constexpr u32 kLines = Lines, kDepth = Depth, kPack = Pack;
  static constexpr u32 kPackBytes = Pack * sizeof(Value);
  // The padding spreads the stores of a transposed tile over the LDS banks.
  static constexpr u32 kPitch =
      ((Lines * kPackBytes) + (2 * kWidestBytes) - 1) / kWidestBytes * kWidestBytes;
  static constexpr u32 kBytes = kPitch * (Depth / Pack);
  // How many lines of one k are adjacent.
  static constexpr u32 kRunAcross = Pack == 1 && Interleave == 1 ? Lines : 1;
  static_assert(Depth % Pack == 0 && Lines % Interleave == 0);

  ROCSMITH_INLINE static u32 offset(u32 line, u32 k) {
    const u32 slot = (line % Interleave * (Lines / Interleave)) + (line / Interleave);
    return (k / Pack * kPitch) + (slot * kPackBytes) + (k % Pack * sizeof(Value));
  }
};

// Which line of the matrix each line of a tile holds.
//
// Nothing past the edge of a matrix may be read, so a wide load that would cross the edge moves
// back until it fits. The lines that it then repeats are computed twice and stored once.
class Window {
 public:
  // `width` lines are loaded together; it is a power of two, and no more than `size`.
  ROCSMITH_INLINE Window(u32 origin, u32 size, u32 width)
      : origin_(origin), size_(size), mask_(width - 1) {}

  ROCSMITH_INLINE u32 origin() const { return origin_; }
  ROCSMITH_INLINE u32 source(u32 line) const {
    return least(origin_ + line, size_ - 1 - (~line & mask_));
  }
  // Whether `line` is the one copy of its source that is to be stored.
  ROCSMITH_INLINE bool owns(u32 line) const { return source(line) >= origin_ + (line & ~mask_); }
  // Whether `line`, and so every line before it, is in its own place.
  ROCSMITH_INLINE bool inPlace(u32 line) const { return origin_ + line < (size_ & ~mask_); }
  // Whether neither `line` nor any after it holds anything to store.
  ROCSMITH_INLINE bool beyond(u32 line) const { return origin_ + (line & ~mask_) >= size_; }

 private:
  u32 origin_, size_, mask_;
};

// `Offset` holds a distance in bytes within one tile. With 32 bits a load needs one address
// register and no vector arithmetic, but the leading dimension is limited.
template <class In, class Layout, Contiguous Way, bool Conjugate, u32 Threads, class Offset>
class Operand {
  using Staged = typename Layout::Element;
  static constexpr bool kAcross = Way == Contiguous::Across;
  static constexpr u32 kElements = Layout::kLines * Layout::kDepth;
  static constexpr u32 kContiguous = kAcross ? Layout::kLines : Layout::kDepth;
  // As wide as leaves every thread something to load, and at least a word.
  static constexpr u32 kWidth = powerOfTwoIn(
      kContiguous, least(kWidestBytes / sizeof(In), most(kElements / Threads, 4 / sizeof(In))));
  static constexpr u32 kVectors = kElements / kWidth;
  static constexpr u32 kLoads = (kVectors + Threads - 1) / Threads;
  // How many values of one load are adjacent in LDS too.
  static constexpr u32 kRun = powerOfTwoIn(kAcross ? Layout::kRunAcross : Layout::kPack,
                                           least(kWidth, kWidestBytes / sizeof(Staged)));

 public:
  ROCSMITH_INLINE static Window window(u32 origin, u32 size) {
    return {origin, size, fitsWideLoads(size) && kAcross ? kWidth : 1};
  }

  ROCSMITH_INLINE Operand(GlobalBytes matrix, u32 stride, u32 size, Window window, u32 thread,
                          LdsBytes lds)
      : tile_(kAcross ? matrix : matrix + (u64(window.origin()) * stride * sizeof(In))),
        stride_(stride),
        window_(window),
        thread_(thread),
        lds_(lds),
        wide_(fitsWideLoads(size)) {
#pragma unroll
    for (u32 i = 0; i < kLoads; ++i)
      offsets_[i] = offset(place(least(thread + (i * Threads), kVectors - 1), kWidth));
  }

  // Starts loading the next tile into registers, if `remaining` values of k fill it.
  ROCSMITH_INLINE void prefetch(u32 remaining) {
    if (!whole(remaining)) return;
#pragma unroll
    for (u32 i = 0; i < kLoads; ++i) {
      // Otherwise the offset is widened before the loop, and the load cannot take it as it is.
      asm volatile("" : "+v"(offsets_[i]));
      fetched_[i] = load<Bits<sizeof(In) * kWidth>>(tile_ + offsets_[i]);
    }
  }

  // Puts the next tile into LDS, with zeros after `remaining` values of k.
  ROCSMITH_INLINE void stage(u32 remaining) {
    if (whole(remaining))
      stagePrefetched();
    else
      stageOneByOne(remaining);
    tile_ += (kAcross ? u64(stride_) : 1) * Layout::kDepth * sizeof(In);
  }

 private:
  struct Place {
    u32 line, k;
  };

  ROCSMITH_INLINE static bool fitsWideLoads(u32 size) { return !kAcross || size >= kWidth; }
  ROCSMITH_INLINE bool whole(u32 remaining) const { return wide_ && remaining >= Layout::kDepth; }

  // Neighbouring threads read neighbouring addresses.
  ROCSMITH_INLINE static Place place(u32 index, u32 width) {
    const u32 inner = index % (kContiguous / width) * width;
    const u32 outer = index / (kContiguous / width);
    return kAcross ? Place{inner, outer} : Place{outer, inner};
  }

  ROCSMITH_INLINE Offset offset(Place at) const {
    const u32 line = window_.source(at.line);
    const Offset elements = kAcross ? (Offset(at.k) * stride_) + line
                                    : (Offset(line - window_.origin()) * stride_) + at.k;
    return elements * Offset(sizeof(In));
  }

  ROCSMITH_INLINE static Staged prepare(In value) {
    if constexpr (Conjugate) value.im = -value.im;
    return convert<Staged>(value);
  }

  ROCSMITH_INLINE void stagePrefetched() {
#pragma unroll
    for (u32 i = 0; i < kLoads; ++i) {
      const u32 index = thread_ + (i * Threads);
      if ((i + 1) * Threads > kVectors && index >= kVectors) break;
      const Place at = place(index, kWidth);
      const auto values = __builtin_bit_cast(Array<In, kWidth>, fetched_[i]);
#pragma unroll
      for (u32 first = 0; first < kWidth; first += kRun) {
        Array<Staged, kRun> run;
#pragma unroll
        for (u32 e = 0; e < kRun; ++e) run.at[e] = prepare(values.at[first + e]);
        store(lds_ + (kAcross ? Layout::offset(at.line + first, at.k)
                              : Layout::offset(at.line, at.k + first)),
              run);
      }
    }
  }

  // For the tail of k, and for a matrix with fewer lines than one wide load.
  ROCSMITH_INLINE void stageOneByOne(u32 remaining) {
#pragma nounroll
    for (u32 index = thread_; index < kElements; index += Threads) {
      const Place at = place(index, 1);
      // A load under a condition would make the compiler wait for it in the next prefetch.
      using Raw = Bits<sizeof(In)>;
      Raw bits = load<Raw>(tile_ + offset({at.line, least(at.k, remaining - 1)}));
      bits &= at.k < remaining ? Raw(~0U) : Raw(0);
      store(lds_ + Layout::offset(at.line, at.k), prepare(__builtin_bit_cast(In, bits)));
    }
  }

  GlobalBytes tile_;
  u32 stride_;
  Window window_;
  u32 thread_;
  LdsBytes lds_;
  bool wide_;
  Offset offsets_[kLoads];
  Bits<sizeof(In) * kWidth> fetched_[kLoads];
};

}  // namespace rocsmith
