// The shape that every copy and fill comes down to.
#pragma once

#include "../common/bytes.hpp"
#include "api.hpp"
#include "memory.hpp"

namespace rocsmith {

// One slice of a box that starts at `corner`. It fails for a graph's memory that does not exist
// now.
inline Rows slice(const hipPitchedPtr& box, const hipPos& corner, size_t z) {
  const uint64_t row = times(corner.z + z, box.ysize) + corner.y;
  const uint64_t address = address_of(box.ptr) + times(row, box.pitch) + corner.x;
  require_mapped(address);
  return {address, box.pitch};
}

inline void require_inside(const hipPitchedPtr& box, const hipPos& corner, const hipExtent& size) {
  require(box.ptr != nullptr);
  require(corner.x <= box.pitch && size.width <= box.pitch - corner.x, hipErrorInvalidPitchValue);
  require(size.depth <= 1 || (corner.y <= box.ysize && size.height <= box.ysize - corner.y));
}

inline bool is_empty(const hipExtent& size) {
  return size.width == 0 || size.height == 0 || size.depth == 0;
}

inline hipPitchedPtr pitched(const void* pointer, size_t pitch) {
  return {pointer_to(address_of(pointer)), pitch, 0, 0};
}

}  // namespace rocsmith
