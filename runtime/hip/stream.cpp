#include "stream.hpp"

#include <algorithm>
#include <array>

namespace rocsmith {
namespace {

thread_local hipStreamCaptureMode thread_mode = hipStreamCaptureModeGlobal;

constexpr int kLeastPriority = 1;
constexpr int kGreatestPriority = -1;

void create_stream(hipStream_t* out, unsigned flags, int priority = 0) {
  require(flags == hipStreamDefault || flags == hipStreamNonBlocking);
  the<Streams>().create(out, {});
  priority = std::clamp(priority, kGreatestPriority, kLeastPriority);
  the<Streams>()[*out] = {*out, flags, nullptr, {}, priority, current_device()};
}

// Nothing is ever pending, so waiting and asking only have to be legal.
void await_stream(hipStream_t handle) {
  machine();
  const Stream& stream = open_stream(handle);
  if (stream.capture) invalidate(*stream.capture, hipErrorStreamCaptureUnsupported);
}

}  // namespace

bool is_stream(hipStream_t handle) {
  return handle == nullptr || handle == hipStreamLegacy || handle == hipStreamPerThread ||
         the<Streams>().live.count(handle) == 1;
}

Stream& find_stream(hipStream_t handle) {
  require(is_stream(handle), hipErrorContextIsDestroyed);
  const int device = current_device();
  if (handle == nullptr || handle == hipStreamLegacy) {
    Stream& null_stream = the<std::map<int, Stream>>()[device];
    null_stream.device = device;
    return null_stream;
  }
  if (handle == hipStreamPerThread) {
    // An array has no destructor, so the destructors of static objects can still use it.
    thread_local std::array<hipStream_t, kMostGpus> by_device{};
    hipStream_t& own = by_device.at(device);
    if (the<Streams>().live.count(own) == 0) create_stream(&own, hipStreamDefault);
    handle = own;
  }
  return the<Streams>()[handle];
}

Stream& open_stream(hipStream_t handle) {
  Stream& stream = find_stream(handle);
  if (stream.handle == nullptr) {
    // The null stream waits for every blocking stream, which a graph cannot express.
    for (const auto& [_, other] : the<Streams>().live) {
      if (other.capture && (other.flags & hipStreamNonBlocking) == 0) {
        invalidate(*other.capture, hipErrorStreamCaptureImplicit);
      }
    }
  }
  require(!stream.capture || !stream.capture->invalidated, hipErrorStreamCaptureInvalidated);
  return stream;
}

void submit(hipStream_t handle, Kind kind, Work work) {
  Stream& stream = open_stream(handle);
  if (!stream.capture) return work();
  std::vector<Node>& nodes = stream.capture->nodes;
  nodes.push_back({kind, std::move(work), stream.last_nodes});
  stream.last_nodes = {nodes.size() - 1};
}

void invalidate(Capture& capture, hipError_t code) {
  capture.invalidated = true;
  fail(code, "this call is not allowed while a stream is being captured");
}

void forbid_during_capture() {
  if (thread_mode == hipStreamCaptureModeRelaxed) return;
  for (const auto& [_, stream] : the<Streams>().live) {
    Capture* capture = stream.capture.get();
    if (capture == nullptr || capture->mode == hipStreamCaptureModeRelaxed) continue;
    if (capture->thread == std::this_thread::get_id() ||
        (capture->mode == hipStreamCaptureModeGlobal && thread_mode == capture->mode)) {
      invalidate(*capture, hipErrorStreamCaptureUnsupported);
    }
  }
}

void destroy_streams(int device) { the<Streams>().destroy_on(device); }

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipStreamCreate(hipStream_t* stream) {
  return api([&] { create_stream(stream, hipStreamDefault); });
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  return api([&] { create_stream(stream, flags); });
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return api([&] { create_stream(stream, flags, priority); });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return api([&] {
    put_optional(least, kLeastPriority);
    put_optional(greatest, kGreatestPriority);
  });
}

hipError_t hipStreamGetPriority(hipStream_t stream, int* priority) {
  return api([&] { put(priority, find_stream(stream).priority); });
}

hipError_t hipStreamGetFlags(hipStream_t stream, unsigned* flags) {
  return api([&] {
    require(stream != nullptr);
    put(flags, find_stream(stream).flags);
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return api([&] {
    require(is_stream(stream), hipErrorContextIsDestroyed);
    if (const auto capture = the<Streams>()[stream].capture) capture->invalidated = true;
    the<Streams>().destroy(stream);
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return api([&] { await_stream(stream); });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return api([&] { await_stream(stream); });
}

hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data) {
  return api([&] {
    require(function != nullptr);
    submit(stream, {hipGraphNodeTypeHost}, [=] { function(data); });
  });
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void* data,
                                unsigned flags) {
  return api([&] {
    require(callback != nullptr && flags == 0);
    await_stream(stream);
    callback(stream, hipSuccess, data);
  });
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return api([&] {
    require(mode != nullptr && *mode <= hipStreamCaptureModeRelaxed);
    std::swap(*mode, thread_mode);
  });
}

hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return api([&] { put(device, find_stream(stream).device); });
}

int hipGetStreamDeviceId(hipStream_t stream) {
  const std::scoped_lock lock(the<std::recursive_mutex>());
  return is_stream(stream) ? find_stream(stream).device : -1;
}
