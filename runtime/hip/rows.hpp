// The shape that every copy and fill comes down to.
#pragma once

#include "api.hpp"
#include "memory.hpp"
#include "transport.hpp"

namespace rocsmith {

// Rows of bytes, in host or device memory. As in HIP, the address alone tells which.
struct Rows {
  uint64_t address;
  uint64_t pitch;

  void* operator[](size_t row) const { return pointer_to(address + row * pitch); }

  bool on_device() const { return gpu().owns(address); }

  // Has the simulator check the bounds, and note what is about to be written.
  void announce(size_t width, size_t count, bool write) const {
    require_mapped(address);
    ask(Request::kAccess, {address, pitch, width, count, write ? 1U : 0U});
  }
};

// One slice of a box that starts at `corner`.
inline Rows slice(const hipPitchedPtr& box, const hipPos& corner, size_t z) {
  const uint64_t row = times(corner.z + z, box.ysize) + corner.y;
  return {address_of(box.ptr) + times(row, box.pitch) + corner.x, box.pitch};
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
