// Graphs that are built node by node, and executables that are updated.
#include "check.hpp"

namespace {

// A graph of one launch for each of `amounts`, and then a copy if there is a `direction`.
hipGraph_t capture(int* values, const Ints& amounts, const hipMemcpyKind* direction = nullptr) {
  hipStream_t stream;
  hipGraph_t graph;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (const int amount : amounts) add<<<1, 1, 0, stream>>>(values, values, amount);
  if (direction != nullptr) OK(hipMemcpyAsync(values + 1, values, 4, *direction, stream));
  OK(hipStreamEndCapture(stream, &graph));
  return graph;
}

void updates() {
  int* values = upload({0, 0});
  const hipMemcpyKind on_device = hipMemcpyDeviceToDevice, any = hipMemcpyDefault;
  hipGraphExec_t executable;
  hipGraphNode_t failed;
  hipGraphExecUpdateResult result;
  OK(hipGraphInstantiate(&executable, capture(values, {1}, &on_device), nullptr, nullptr, 0));
  OK(hipGraphLaunch(executable, nullptr));
  OK(hipGraphExecUpdate(executable, capture(values, {10}, &on_device), &failed, &result));
  OK(hipGraphLaunch(executable, nullptr));
  CHECK(result == hipGraphExecUpdateSuccess && download(values, 2) == Ints{11, 11});

  const auto refusal = [&](hipGraph_t graph) {
    FAILS(hipErrorGraphExecUpdateFailure, hipGraphExecUpdate(executable, graph, &failed, &result));
    return result;
  };
  CHECK(refusal(capture(values, {1})) == hipGraphExecUpdateErrorTopologyChanged && !failed);
  CHECK(refusal(capture(values, {1}, &any)) == hipGraphExecUpdateErrorParametersChanged);
  hipGraph_t two_launches = capture(values, {1, 2});
  CHECK(refusal(two_launches) == hipGraphExecUpdateErrorNodeTypeChanged);
  hipGraphNode_t nodes[3];
  size_t count = 3;
  OK(hipGraphGetNodes(two_launches, nodes, &count));
  CHECK(count == 2 && failed == nodes[1] && nodes[2] == nullptr);
}

void note(void* flag) { *static_cast<bool*>(flag) = true; }

void built_by_node() {
  int* device = upload({0});
  int host = 5, amount = 2;
  bool noted = false;
  // NOLINTNEXTLINE(misc-const-correctness): HIP takes pointers that are not const.
  void* arguments[] = {static_cast<void*>(&device), static_cast<void*>(&device), &amount};
  hipKernelNodeParams launch{};
  launch.func = reinterpret_cast<void*>(add);
  launch.gridDim = launch.blockDim = 1;
  launch.kernelParams = arguments;
  const hipHostNodeParams call{note, &noted};

  hipGraph_t graph;
  hipGraphNode_t up, kernel, down, last;
  OK(hipGraphCreate(&graph, 0));
  OK(hipGraphAddMemcpyNode1D(&up, graph, nullptr, 0, device, &host, 4, hipMemcpyHostToDevice));
  OK(hipGraphAddKernelNode(&kernel, graph, &up, 1, &launch));
  OK(hipGraphAddMemcpyNode1D(&down, graph, &kernel, 1, &host, device, 4, hipMemcpyDeviceToHost));
  OK(hipGraphAddHostNode(&last, graph, &down, 1, &call));
  const hipGraphNode_t twice[] = {up, up};
  FAILS(hipErrorInvalidValue, hipGraphAddEmptyNode(&last, graph, twice, 2));
  // The node has its own copy of the arguments, and nothing has run yet.
  amount = 100;
  CHECK(host == 5 && !noted);

  hipGraphExec_t executable;
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 2; ++i) OK(hipGraphLaunch(executable, nullptr));
  OK(hipDeviceSynchronize());
  CHECK(host == 9 && noted);
}

}  // namespace

int main() {
  updates();
  built_by_node();
}
