// Events. Their times are the host's, so they measure the simulator and say nothing of a GPU.
#include "event.hpp"

#include <chrono>
#include <optional>

#include "../common/unmodelled.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

struct Event {
  int device;
  bool timed = true;
  std::optional<std::chrono::steady_clock::time_point> time;
  // Set while its last record belongs to a capture that is still open.
  std::weak_ptr<Capture> capture;
  std::set<size_t> last_nodes;
};

using Events = Handles<hipEvent_t, Event>;

// A captured event only marks a place in a graph, so the host cannot wait for it.
const Event& completed_event(hipEvent_t handle) {
  const Event& event = the<Events>()[handle];
  if (const auto capture = event.capture.lock()) invalidate(*capture, hipErrorCapturedEvent);
  return event;
}

}  // namespace

void record_event(hipEvent_t handle, hipStream_t stream_handle) {
  Event& event = the<Events>()[handle];
  const Stream& stream = open_stream(stream_handle);
  require(stream.capture || stream.device == event.device, hipErrorInvalidHandle);
  event = {event.device, event.timed, std::nullopt, stream.capture, stream.last_nodes};
  if (!stream.capture) event.time = std::chrono::steady_clock::now();
}

void destroy_events(int device) { the<Events>().destroy_on(device); }

}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return api([&] {
    // Memory is always coherent here, so the scope of an event's fence makes no difference.
    const unsigned scope =
        flags & (hipEventDisableSystemFence | hipEventReleaseToDevice | hipEventReleaseToSystem);
    require(__builtin_popcount(scope) <= 1);
    require_flags(flags, hipEventBlockingSync | hipEventDisableTiming | scope);
    the<Events>().create(
        event, {current_device(), (flags & hipEventDisableTiming) == 0, std::nullopt, {}, {}});
  });
}

hipError_t hipEventCreate(hipEvent_t* event) {
  return hipEventCreateWithFlags(event, hipEventDefault);
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return api([&] { the<Events>().destroy(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return api([&] { record_event(event, stream); });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return api([&] { completed_event(event); });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return api([&] { completed_event(event); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
  return api([&] {
    const Event& from = completed_event(start);
    const Event& to = completed_event(stop);
    require(from.device == to.device, hipErrorInvalidHandle);
    if (!from.timed || !to.timed || !from.time || !to.time) throw Failure{hipErrorInvalidHandle};
    put(milliseconds, std::chrono::duration<float, std::milli>(*to.time - *from.time).count());
    static bool told = false;
    if (!std::exchange(told, true)) say("event times are the simulator's and say nothing of a GPU");
  });
}

// Waiting for a captured event is how a stream joins a capture.
hipError_t hipStreamWaitEvent(hipStream_t stream_handle, hipEvent_t handle, unsigned flags) {
  return api([&] {
    require_flags(flags, 0);
    const Event& event = the<Events>()[handle];
    require(is_stream(stream_handle), hipErrorInvalidHandle);
    Stream& stream = open_stream(stream_handle);
    const auto capture = event.capture.lock();
    if (!capture) return;
    if (stream.handle == nullptr) invalidate(*capture, hipErrorStreamCaptureImplicit);
    if (stream.capture && stream.capture != capture) {
      invalidate(*stream.capture, hipErrorStreamCaptureMerge);
    }
    stream.capture = capture;
    stream.last_nodes.insert(event.last_nodes.begin(), event.last_nodes.end());
  });
}
