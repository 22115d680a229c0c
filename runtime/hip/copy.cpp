// Every form of hipMemcpy.
#include "copy.hpp"

#include <type_traits>

#include "module.hpp"
#include "rows.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

// A definition with another type than the header's would be an overload, which nothing exports.
using HostSource = std::conditional_t<HIP_VERSION_MAJOR >= 7, const void*, void*>;

Work box_work(const hipMemcpy3DParms& p) {
  require_inside(p.dstPtr, p.dstPos, p.extent);
  require_inside(p.srcPtr, p.srcPos, p.extent);
  return [p] {
    for (size_t z = 0; z < p.extent.depth; ++z) {
      copy_rows(slice(p.dstPtr, p.dstPos, z), slice(p.srcPtr, p.srcPos, z), p.extent.width,
                p.extent.height);
    }
  };
}

void require_direction(hipMemcpyKind kind) {
  require(kind <= hipMemcpyDefault || kind == hipMemcpyDeviceToDeviceNoCU,
          hipErrorInvalidMemcpyDirection);
}

void copy_box(const hipMemcpy3DParms& p, hipStream_t stream) {
  if (p.srcArray != nullptr || p.dstArray != nullptr) unmodelled("an array");
  require_direction(p.kind);
  if (!is_empty(p.extent)) submit(stream, {hipGraphNodeTypeMemcpy, p.kind}, box_work(p));
}

void copy_2d(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
             size_t height, hipMemcpyKind kind, hipStream_t stream) {
  const hipExtent extent{width, height, 1};
  copy_box({{}, {}, pitched(from, from_pitch), {}, {}, pitched(to, to_pitch), extent, kind},
           stream);
}

void copy_1d(void* to, const void* from, size_t size, hipMemcpyKind kind, hipStream_t stream) {
  copy_2d(to, size, from, size, size, 1, kind, stream);
}

void copy_3d(const hipMemcpy3DParms* parameters, hipStream_t stream) {
  require(parameters != nullptr);
  copy_box(*parameters, stream);
}

void copy_described(const hip_Memcpy2D* p, hipStream_t stream) {
  require(p != nullptr);
  if (p->srcMemoryType == hipMemoryTypeArray || p->dstMemoryType == hipMemoryTypeArray) {
    unmodelled("an array");
  }
  const void* from = p->srcMemoryType == hipMemoryTypeHost ? p->srcHost : p->srcDevice;
  const void* to = p->dstMemoryType == hipMemoryTypeHost ? p->dstHost : p->dstDevice;
  copy_box({nullptr, hipPos{p->srcXInBytes, p->srcY, 0}, pitched(from, p->srcPitch), nullptr,
            hipPos{p->dstXInBytes, p->dstY, 0}, pitched(to, p->dstPitch),
            hipExtent{p->WidthInBytes, p->Height, 1}, hipMemcpyDefault},
           stream);
}

void* inside_symbol(const void* symbol, size_t offset, size_t size) {
  const Variable variable = registered_variable(symbol);
  if (offset > variable.size || size > variable.size - offset) {
    fail(hipErrorInvalidValue, "the copy goes past the end of the variable");
  }
  return pointer_to(variable.address + offset);
}

}  // namespace

Work copy_work(void* to, const void* from, size_t size, hipMemcpyKind direction) {
  require_direction(direction);
  return box_work(
      {{}, {}, pitched(from, size), {}, {}, pitched(to, size), {size, 1, 1}, direction});
}

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipMemcpy(void* to, const void* from, size_t size, hipMemcpyKind kind) {
  return api([&] { copy_1d(to, from, size, kind, nullptr); });
}

hipError_t hipMemcpyAsync(void* to, const void* from, size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
  return api([&] { copy_1d(to, from, size, kind, stream); });
}

hipError_t hipMemcpyWithStream(void* to, const void* from, size_t size, hipMemcpyKind kind,
                               hipStream_t stream) {
  const hipError_t code = hipMemcpyAsync(to, from, size, kind, stream);
  return code == hipSuccess ? hipStreamSynchronize(stream) : code;
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t to, HostSource from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyHostToDevice);
}

hipError_t hipMemcpyDtoH(void* to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToHost);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size) {
  return hipMemcpy(to, from, size, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, HostSource from, size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyHostToDevice, stream);
}

hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t size, hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToHost, stream);
}

hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size,
                              hipStream_t stream) {
  return hipMemcpyAsync(to, from, size, hipMemcpyDeviceToDevice, stream);
}

hipError_t hipMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                              size_t size, hipStream_t stream) {
  return api([&] {
    require_device(to_device);
    require_device(from_device);
    copy_1d(to, from, size, hipMemcpyDeviceToDevice, stream);
  });
}

hipError_t hipMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t size) {
  return hipMemcpyPeerAsync(to, to_device, from, from_device, size, nullptr);
}

hipError_t hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, hipMemcpyKind kind) {
  return api([&] { copy_2d(to, to_pitch, from, from_pitch, width, height, kind, nullptr); });
}

hipError_t hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                            size_t width, size_t height, hipMemcpyKind kind, hipStream_t stream) {
  return api([&] { copy_2d(to, to_pitch, from, from_pitch, width, height, kind, stream); });
}

hipError_t hipMemcpyParam2D(const hip_Memcpy2D* parameters) {
  return api([&] { copy_described(parameters, nullptr); });
}

hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D* parameters, hipStream_t stream) {
  return api([&] { copy_described(parameters, stream); });
}

hipError_t hipMemcpy3D(const hipMemcpy3DParms* parameters) {
  return api([&] { copy_3d(parameters, nullptr); });
}

hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms* parameters, hipStream_t stream) {
  return api([&] { copy_3d(parameters, stream); });
}

hipError_t hipMemcpyToSymbolAsync(const void* symbol, const void* from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
  return api([&] { copy_1d(inside_symbol(symbol, offset, size), from, size, kind, stream); });
}

hipError_t hipMemcpyToSymbol(const void* symbol, const void* from, size_t size, size_t offset,
                             hipMemcpyKind kind) {
  return hipMemcpyToSymbolAsync(symbol, from, size, offset, kind, nullptr);
}

hipError_t hipMemcpyFromSymbolAsync(void* to, const void* symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
  return api([&] { copy_1d(to, inside_symbol(symbol, offset, size), size, kind, stream); });
}

hipError_t hipMemcpyFromSymbol(void* to, const void* symbol, size_t size, size_t offset,
                               hipMemcpyKind kind) {
  return hipMemcpyFromSymbolAsync(to, symbol, size, offset, kind, nullptr);
}
