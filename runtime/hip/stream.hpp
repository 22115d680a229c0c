// Streams, and the capture of their work.
//
// Work runs to its end in the call that submits it. That order is always one that HIP allows,
// because a stream can only wait for work that was submitted earlier.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "api.hpp"

namespace rocsmith {

using Work = std::function<void()>;

// For each stream of a capture, how many of its pieces of work are known to come before.
using Progress = std::map<hipStream_t, size_t>;

struct Capture {
  uintptr_t id;
  hipStream_t origin;
  hipStreamCaptureMode mode;
  std::thread::id thread;
  std::vector<Work> work;
  bool invalidated;
};

struct Stream {
  hipStream_t handle = nullptr;
  unsigned flags = hipStreamDefault;
  std::shared_ptr<Capture> capture;
  Progress progress;
  // Programs can ask for it. Nothing is ever waiting to run, so it has no effect.
  int priority = 0;
};

using Streams = Handles<hipStream_t, Stream>;

// Whether `handle` is a default stream, or one that has not been destroyed.
bool is_stream(hipStream_t handle);

// Looks up a stream, the default ones included.
Stream& find_stream(hipStream_t handle);

// The same for a call that adds to the stream, which a capture may forbid.
Stream& open_stream(hipStream_t handle);

// Runs the work now, or keeps it for the graph if the stream is being captured.
void submit(hipStream_t handle, Work work);

// Spoils the capture and fails, as HIP does for a call that cannot be captured.
[[noreturn]] void invalidate(Capture& capture, hipError_t code);

// For calls that wait for the device, such as hipMalloc, which a capture's mode may forbid.
void forbid_during_capture();

void destroy_streams();

}  // namespace rocsmith
