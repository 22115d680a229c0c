// Graphs made by capture. Replay runs their work in the order in which it was captured.
#include "stream.hpp"

namespace rocsmith {
namespace {

using Graphs = Handles<hipGraph_t, std::vector<Work>>;
using Executables = Handles<hipGraphExec_t, std::vector<Work>>;

hipStreamCaptureStatus status_of(const Stream& stream) {
  if (!stream.capture) return hipStreamCaptureStatusNone;
  return stream.capture->invalidated ? hipStreamCaptureStatusInvalidated
                                     : hipStreamCaptureStatusActive;
}

// Takes every stream out of the capture. Tells whether the origin had waited for all their work.
bool close_capture(const Capture& capture) {
  size_t joined = 0;
  for (const auto& [_, count] : the<Streams>()[capture.origin].progress) joined += count;
  for (auto& [_, stream] : the<Streams>().live) {
    if (stream.capture.get() == &capture) stream = {stream.handle, stream.flags, nullptr, {}};
  }
  return joined == capture.work.size();
}

}  // namespace
}  // namespace rocsmith

using namespace rocsmith;

hipError_t hipStreamBeginCapture(hipStream_t handle, hipStreamCaptureMode mode) {
  return api([&] {
    Stream& stream = find_stream(handle);
    require(stream.handle != nullptr, hipErrorStreamCaptureUnsupported);
    require(mode <= hipStreamCaptureModeRelaxed);
    require(!stream.capture, hipErrorIllegalState);
    stream.capture = std::make_shared<Capture>(
        Capture{fresh_id(), stream.handle, mode, std::this_thread::get_id(), {}, false});
  });
}

hipError_t hipStreamEndCapture(hipStream_t handle, hipGraph_t* graph) {
  return api([&] {
    put(graph, nullptr);
    const Stream& stream = find_stream(handle);
    const std::shared_ptr<Capture> capture = stream.capture;
    require(capture != nullptr, hipErrorIllegalState);
    require(capture->origin == stream.handle, hipErrorStreamCaptureUnmatched);
    require(capture->mode == hipStreamCaptureModeRelaxed ||
                capture->thread == std::this_thread::get_id(),
            hipErrorStreamCaptureWrongThread);
    const bool joined = close_capture(*capture);
    require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
    require(joined, hipErrorStreamCaptureUnjoined);
    the<Graphs>().create(graph, std::move(capture->work));
  });
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return api([&] { put(status, status_of(find_stream(stream))); });
}

hipError_t hipStreamGetCaptureInfo(hipStream_t handle, hipStreamCaptureStatus* status,
                                   unsigned long long* id) {
  return api([&] {
    const Stream& stream = find_stream(handle);
    put(status, status_of(stream));
    if (stream.capture) put_optional(id, stream.capture->id);
  });
}

hipError_t hipGraphGetNodes(hipGraph_t graph, hipGraphNode_t* nodes, size_t* count) {
  return api([&] {
    if (nodes != nullptr) unmodelled("an array for the nodes");
    put(count, the<Graphs>()[graph].size());
  });
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
  return api([&] { the<Graphs>().destroy(graph); });
}

hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags) {
  return api([&] {
    require_flags(flags, 0);
    the<Executables>().create(executable, the<Graphs>()[graph]);
  });
}

hipError_t hipGraphInstantiate(hipGraphExec_t* executable, hipGraph_t graph,
                               hipGraphNode_t* /*failed_node*/, char* /*log*/, size_t /*size*/) {
  return hipGraphInstantiateWithFlags(executable, graph, 0);
}

hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return api([&] {
    submit(stream, [all = the<Executables>()[executable]] {
      for (const Work& work : all) work();
    });
  });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return api([&] { the<Executables>().destroy(executable); });
}
