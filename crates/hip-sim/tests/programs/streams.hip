// Streams, events, callbacks, pools, threads, and graph capture and replay.
#include <thread>

#include "check.hpp"

hipStream_t new_stream() {
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  return stream;
}

hipEvent_t new_event(unsigned flags = hipEventDefault) {
  hipEvent_t event;
  OK(hipEventCreateWithFlags(&event, flags));
  return event;
}

hipGraphExec_t finish_capture(hipStream_t stream) {
  hipGraph_t graph;
  hipGraphExec_t executable;
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  OK(hipGraphDestroy(graph));
  return executable;
}

void count_call(void* calls) { ++*static_cast<int*>(calls); }

void events() {
  hipStream_t stream = new_stream();
  hipEvent_t start = new_event(), stop = new_event(), untimed = new_event(hipEventDisableTiming);
  float time = -1;
  int calls = 0;
  OK(hipEventRecord(start, stream));
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&time, start, stop));
  OK(hipLaunchHostFunc(stream, count_call, &calls));
  OK(hipEventRecord(stop, stream));
  OK(hipEventRecord(untimed, stream));
  OK(hipEventSynchronize(stop));
  OK(hipEventElapsedTime(&time, start, stop));
  CHECK(calls == 1 && time != -1);
  FAILS(hipErrorInvalidHandle, hipEventElapsedTime(&time, start, untimed));
  OK(hipStreamDestroy(stream));
  FAILS(hipErrorContextIsDestroyed, hipStreamQuery(stream));
}

uint64_t pool_bytes() {
  hipMemPool_t pool;
  uint64_t used = 0;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMemPoolGetAttribute(pool, hipMemPoolAttrUsedMemCurrent, &used));
  return used;
}

void threads_with_pools() {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([id] {
      int* sum = nullptr;
      OK(hipMallocAsync(&sum, 4, hipStreamPerThread));
      OK(hipMemsetAsync(sum, 0, 4, hipStreamPerThread));
      for (int round = 0; round < 20; ++round) add<<<1, 1, 0, hipStreamPerThread>>>(sum, sum, id);
      CHECK(download(sum, 1)[0] == 20 * id && pool_bytes() >= 4);
      OK(hipFreeAsync(sum, hipStreamPerThread));
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(pool_bytes() == 0);
}

void replay() {
  hipStream_t stream = new_stream(), side = new_stream();
  hipEvent_t fork = new_event(), join = new_event();
  int *value = upload({1}), *temporary = nullptr, calls = 0;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync(&temporary, 4, stream));
  add<<<1, 1, 0, stream>>>(temporary, value, 10);
  OK(hipEventRecord(fork, stream));
  OK(hipStreamWaitEvent(side, fork));
  OK(hipMemcpyAsync(value, temporary, 4, hipMemcpyDeviceToDevice, side));
  OK(hipEventRecord(join, side));
  OK(hipStreamWaitEvent(stream, join));
  OK(hipFreeAsync(temporary, stream));
  OK(hipLaunchHostFunc(stream, count_call, &calls));
  hipGraphExec_t graph = finish_capture(stream);
  CHECK(download(value, 1)[0] == 1 && calls == 0);
  FAILS(hipErrorInvalidValue, hipMemset(temporary, 0, 4));
  OK(hipGraphLaunch(graph, stream));
  OK(hipGraphLaunch(graph, stream));
  CHECK(download(value, 1)[0] == 21 && calls == 2);
  FAILS(hipErrorInvalidValue, hipMemset(temporary, 0, 4));
  OK(hipGraphExecDestroy(graph));
  FAILS(hipErrorInvalidHandle, hipGraphLaunch(graph, stream));
}

void allocation_outlives_its_graph() {
  hipStream_t stream = new_stream();
  int* kept = nullptr;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMallocAsync(&kept, 4, stream));
  OK(hipMemsetD32Async(kept, 6, 1, stream));
  hipGraphExec_t graph = finish_capture(stream);
  CHECK(pool_bytes() == 0);
  OK(hipGraphLaunch(graph, stream));
  FAILS(hipErrorInvalidValue, hipGraphLaunch(graph, stream));
  OK(hipGraphExecDestroy(graph));
  CHECK(download(kept, 1)[0] == 6 && pool_bytes() == 4);
  OK(hipFree(kept));
}

template <typename Call>
void spoils_capture(hipError_t code, Call call) {
  hipStream_t stream = new_stream();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  FAILS(code, call(stream));
  FAILS(hipErrorStreamCaptureInvalidated, hipStreamEndCapture(stream, &graph));
  CHECK(graph == nullptr);
  OK(hipStreamSynchronize(stream));
}

void illegal_in_capture() {
  int *value = upload({1}), *other = nullptr;
  hipEvent_t event = new_event();
  spoils_capture(hipErrorStreamCaptureUnsupported, hipStreamSynchronize);
  spoils_capture(hipErrorStreamCaptureUnsupported, [&](auto) { return hipMalloc(&other, 4); });
  spoils_capture(hipErrorStreamCaptureImplicit, [&](auto) { return hipMemset(value, 0, 4); });
  spoils_capture(hipErrorCapturedEvent, [&](hipStream_t stream) {
    OK(hipEventRecord(event, stream));
    return hipEventSynchronize(event);
  });
  FAILS(hipErrorStreamCaptureUnsupported,
        hipStreamBeginCapture(nullptr, hipStreamCaptureModeGlobal));

  hipStream_t stream = new_stream(), side = new_stream();
  hipGraph_t graph;
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeRelaxed));
  OK(hipMalloc(&other, 4));
  OK(hipEventRecord(event, stream));
  OK(hipStreamWaitEvent(side, event));
  OK(hipMemsetAsync(value, 0, 4, side));
  FAILS(hipErrorStreamCaptureUnmatched, hipStreamEndCapture(side, &graph));
  FAILS(hipErrorStreamCaptureUnjoined, hipStreamEndCapture(stream, &graph));
  CHECK(download(value, 1)[0] == 1);
}

int main() {
  events();
  threads_with_pools();
  replay();
  allocation_outlives_its_graph();
  illegal_in_capture();
}
