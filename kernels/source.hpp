// Reads the part of A or B that one workgroup multiplies, a tile at a time. Neither kind of source
// touches memory before the matrix's first element or after its last.
#pragma once

#include "buffer.hpp"
#include "layout.hpp"

namespace rocsmith {

// Which way a matrix is contiguous in memory: across its lines, or along each.
enum class Contiguous : u8 { Across, Along };

// The lines of a matrix that belong to one workgroup, from the current tile on.
template <class In, Contiguous Way>
struct Strip {
  GlobalBytes start;
  u32 stride, lines;

  template <class Offset>
  ROCSMITH_INLINE Offset offset(Place at) const {
    const Offset pitch = Offset(stride) * Offset(sizeof(In));
    return Way == Contiguous::Across ? (at.k * pitch) + (at.line * Offset(sizeof(In)))
                                     : (at.line * pitch) + (at.k * Offset(sizeof(In)));
  }
  ROCSMITH_INLINE void skip(Place by) { start += offset<u64>(by); }
};

// How many values beyond a tile can share a word with its last.
constexpr u32 kWordSlack = 3;

// Wide loads from a buffer, for a tile that spans less than 2 GiB. A load is not cut off at the end
// of a column, so it may bring lines or values of k that the matrix lacks.
template <class In, Contiguous Way, u32 Depth>
class NearSource {
 public:
  using Value = In;
  static constexpr Contiguous kWay = Way;
  static constexpr bool kOverreads = true;
  // A word that the matrix ends within is read as zero. Its values are among the last few of the
  // last few lines.
  static constexpr Place lost(Place /*tile*/, u32 /*width*/) {
    return sizeof(In) < 4 ? Place{4, 4} : Place{0, 0};
  }
  // A tile may have lost values if fewer of k than this are left.
  ROCSMITH_INLINE u32 losesBelow(u32 depth, u32 /*width*/) const {
    const u32 bytes = (Way == Contiguous::Across ? strip_.lines : depth) * sizeof(In);
    return bytes % 4 == 0 ? 0 : Depth + kWordSlack;
  }

  // An idle thread reads nothing.
  ROCSMITH_INLINE NearSource(Strip<In, Way> strip, Place first, bool idle)
      : strip_(strip), first_(idle ? 1U << 31 : strip.template offset<u32>(first)) {}

  ROCSMITH_INLINE const Strip<In, Way>& strip() const { return strip_; }
  ROCSMITH_INLINE void advance() { strip_.skip({0, Depth}); }
  // An addition for each load is cheaper than a register for each.
  ROCSMITH_INLINE void rewind() { first_ = afresh(first_); }

  ROCSMITH_INLINE void limit(i32 remaining) {
    const Place last{strip_.lines - 1, least(remaining, Depth + kWordSlack) - 1};
    bytes_ = remaining > 0 ? strip_.template offset<u32>(last) + sizeof(In) : 0;
  }

  // What lies at `step` from this thread's first place.
  template <class T>
  ROCSMITH_INLINE T load(Place step) const {
    return Buffer(strip_.start, bytes_).load<T>(first_ + strip_.template offset<u32>(step));
  }

 private:
  Strip<In, Way> strip_;
  u32 first_, bytes_ = 0;
};

// Wide loads through 64-bit addresses, for any leading dimension. A load that would cross the edge
// of the matrix gives zeros.
template <class In, Contiguous Way, u32 Depth>
class FarSource {
  static constexpr bool kAcross = Way == Contiguous::Across;

 public:
  using Value = In;
  static constexpr Contiguous kWay = Way;
  static constexpr bool kOverreads = false;
  static constexpr Place lost(Place tile, u32 width) {
    if (width == 1) return {0, 0};
    return kAcross ? Place{width, tile.k} : Place{tile.line, width};
  }
  ROCSMITH_INLINE u32 losesBelow(u32 depth, u32 width) const {
    if ((kAcross ? strip_.lines : depth) % width == 0) return 0;
    return kAcross ? ~0U : Depth;
  }

  ROCSMITH_INLINE FarSource(Strip<In, Way> strip, Place first, bool idle)
      : strip_(strip),
        first_(strip.template offset<u64>(first)),
        lines_(idle ? 0 : i32(strip.lines - first.line)),
        k_(first.k) {}

  ROCSMITH_INLINE const Strip<In, Way>& strip() const { return strip_; }
  ROCSMITH_INLINE void advance() { strip_.skip({0, Depth}); }
  ROCSMITH_INLINE void rewind() { lines_ = afresh(lines_); }
  ROCSMITH_INLINE void limit(i32 remaining) {
    depth_ = remaining > 0 ? least(remaining, Depth) : 0;
  }

  template <class T>
  ROCSMITH_INLINE T load(Place step) const {
    Place last = step;
    (kAcross ? last.line : last.k) += (sizeof(T) / sizeof(In)) - 1;
    T value{};
    if (i32(last.line) < lines_ && i32(k_) < i32(depth_ - last.k))
      value = rocsmith::load<T>(strip_.start + strip_.template offset<u64>(step) + first_);
    return value;
  }

 private:
  Strip<In, Way> strip_;
  u64 first_;
  // How many lines there are from this thread's first on.
  i32 lines_;
  u32 k_, depth_ = 0;
};

}  // namespace rocsmith
