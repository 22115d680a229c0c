// Every form of hipMemset.
#include <algorithm>

#include "rows.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

template <typename Element>
void fill_box(hipPitchedPtr box, Element value, hipExtent extent, hipStream_t stream) {
  if (is_empty(extent)) return;
  require_inside(box, {}, extent);
  require(address_of(box.ptr) % sizeof value == 0);
  submit(stream, {hipGraphNodeTypeMemset}, [=] {
    for (size_t z = 0; z < extent.depth; ++z) {
      const Rows rows = slice(box, {}, z);
      rows.announce(extent.width, extent.height, true);
      for (size_t row = 0; row < extent.height; ++row) {
        std::fill_n(static_cast<Element*>(rows[row]), extent.width / sizeof value, value);
      }
    }
  });
}

template <typename Element>
void fill_1d(void* to, Element value, size_t count, hipStream_t stream) {
  const size_t size = times(count, sizeof value);
  fill_box(pitched(to, size), value, {size, 1, 1}, stream);
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipMemsetAsync(void* to, int value, size_t size, hipStream_t stream) {
  return api([&] { fill_1d<uint8_t>(to, value, size, stream); });
}

hipError_t hipMemset(void* to, int value, size_t size) {
  return api([&] { fill_1d<uint8_t>(to, value, size, nullptr); });
}

hipError_t hipMemsetD8Async(hipDeviceptr_t to, uint8_t value, size_t count, hipStream_t stream) {
  return hipMemsetAsync(to, value, count, stream);
}

hipError_t hipMemsetD8(hipDeviceptr_t to, uint8_t value, size_t count) {
  return hipMemset(to, value, count);
}

hipError_t hipMemsetD16Async(hipDeviceptr_t to, uint16_t value, size_t count, hipStream_t stream) {
  return api([&] { fill_1d(to, value, count, stream); });
}

hipError_t hipMemsetD16(hipDeviceptr_t to, uint16_t value, size_t count) {
  return hipMemsetD16Async(to, value, count, nullptr);
}

hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, hipStream_t stream) {
  return api([&] { fill_1d(to, value, count, stream); });
}

hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count) {
  return hipMemsetD32Async(to, value, count, nullptr);
}

hipError_t hipMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                            hipStream_t stream) {
  return api([&] { fill_box<uint8_t>(pitched(to, pitch), value, {width, height, 1}, stream); });
}

hipError_t hipMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return hipMemset2DAsync(to, pitch, value, width, height, nullptr);
}

hipError_t hipMemset3DAsync(hipPitchedPtr box, int value, hipExtent extent, hipStream_t stream) {
  return api([&] { fill_box<uint8_t>(box, value, extent, stream); });
}

hipError_t hipMemset3D(hipPitchedPtr box, int value, hipExtent extent) {
  return hipMemset3DAsync(box, value, extent, nullptr);
}
