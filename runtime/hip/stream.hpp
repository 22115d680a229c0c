// Streams, and the capture of their work.
//
// Work runs to its end in the call that submits it. That order is always one that HIP allows,
// because a stream can only wait for work that was submitted earlier.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "api.hpp"

namespace rocsmith {

using Work = std::function<void()>;

// What an update of a graph may not change about a piece of work.
struct Kind {
  hipGraphNodeType type;
  hipMemcpyKind direction = hipMemcpyDefault;
};

// A piece of work in a graph.
struct Node {
  Kind kind;
  Work work;
  // The indexes of the nodes that it waits for, which all come before it.
  std::set<size_t> dependencies;
  hipGraphNode_t handle = reinterpret_cast<hipGraphNode_t>(fresh_id());
};

struct Capture {
  uintptr_t id;
  hipStream_t origin;
  hipStreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Node> nodes;
  bool invalidated;
};

struct Stream {
  hipStream_t handle = nullptr;
  unsigned flags = hipStreamDefault;
  std::shared_ptr<Capture> capture;
  // The nodes of the capture that its next work will wait for.
  std::set<size_t> last_nodes;
  // Programs can ask for it. Nothing is ever waiting to run, so it has no effect.
  int priority = 0;
  int device = 0;
};

using Streams = Handles<hipStream_t, Stream>;

// Whether `handle` is a default stream, or one that has not been destroyed.
bool is_stream(hipStream_t handle);

// Looks up a stream. The default ones are the current device's.
Stream& find_stream(hipStream_t handle);

// The same for a call that adds to the stream, which a capture may forbid.
Stream& open_stream(hipStream_t handle);

// Runs the work now, or keeps it for the graph if the stream is being captured.
void submit(hipStream_t handle, Kind kind, Work work);

// Spoils the capture and fails, as HIP does for a call that cannot be captured.
[[noreturn]] void invalidate(Capture& capture, hipError_t code);

// For calls that wait for the device, such as hipMalloc, which a capture's mode may forbid.
void forbid_during_capture();

void destroy_streams(int device);

}  // namespace rocsmith
