// Graphs. A launch runs their nodes in the order in which they were captured or added.
#include <algorithm>

#include "copy.hpp"
#include "launch.hpp"
#include "stream.hpp"

namespace rocsmith {
namespace {

struct Graph {
  int device;
  std::vector<Node> nodes;
};

using Graphs = Handles<hipGraph_t, Graph>;
using Executables = Handles<hipGraphExec_t, Graph>;

hipStreamCaptureStatus status_of(const Stream& stream) {
  if (!stream.capture) return hipStreamCaptureStatusNone;
  return stream.capture->invalidated ? hipStreamCaptureStatusInvalidated
                                     : hipStreamCaptureStatusActive;
}

// Whether the stream that began the capture has waited for all of its work.
bool is_joined(const Capture& capture) {
  std::set<size_t> awaited = the<Streams>()[capture.origin].last_nodes;
  for (const Node& node : capture.nodes) {
    awaited.insert(node.dependencies.begin(), node.dependencies.end());
  }
  return awaited.size() == capture.nodes.size();
}

void release_streams(const Capture& capture) {
  for (auto& [_, stream] : the<Streams>().live) {
    if (stream.capture.get() != &capture) continue;
    stream.capture = nullptr;
    stream.last_nodes.clear();
  }
}

// Whether the node at `index` of `changed` can replace that of `old`, or why not.
hipGraphExecUpdateResult compare_nodes(const Graph& old, const Graph& changed, size_t index) {
  const Node& before = old.nodes[index];
  const Node& after = changed.nodes[index];
  const hipGraphNodeType type = after.kind.type;
  if (type != before.kind.type) return hipGraphExecUpdateErrorNodeTypeChanged;
  if (type != hipGraphNodeTypeHost && type != hipGraphNodeTypeEmpty &&
      changed.device != old.device) {
    return hipGraphExecUpdateErrorUnsupportedFunctionChange;
  }
  if (after.kind.direction != before.kind.direction)
    return hipGraphExecUpdateErrorParametersChanged;
  if (after.dependencies.size() != before.dependencies.size()) {
    return hipGraphExecUpdateErrorTopologyChanged;
  }
  if (type == hipGraphNodeTypeMemAlloc || type == hipGraphNodeTypeMemFree) {
    unmodelled("a graph that allocates or frees");
  }
  return hipGraphExecUpdateSuccess;
}

void add_node(hipGraphNode_t* out, hipGraph_t graph, const hipGraphNode_t* dependencies,
              size_t count, Kind kind, Work work) {
  require(the<Graphs>().live.count(graph) == 1 && (dependencies != nullptr || count == 0));
  std::vector<Node>& nodes = the<Graphs>()[graph].nodes;
  Node node{kind, std::move(work), {}};
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (std::count(dependencies, dependencies + count, nodes[index].handle) != 0) {
      node.dependencies.insert(index);
    }
  }
  // Each dependency is a node of this graph, and is named once.
  require(node.dependencies.size() == count);
  put(out, node.handle);
  nodes.push_back(std::move(node));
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
    const bool joined = is_joined(*capture);
    release_streams(*capture);
    require(!capture->invalidated, hipErrorStreamCaptureInvalidated);
    require(joined, hipErrorStreamCaptureUnjoined);
    the<Graphs>().create(graph, {stream.device, std::move(capture->nodes)});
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

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  return api([&] {
    require(flags == 0);
    the<Graphs>().create(graph, {current_device(), {}});
  });
}

hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* dependencies, size_t count,
                                 const hipKernelNodeParams* parameters) {
  return api([&] {
    require(parameters != nullptr && parameters->func != nullptr);
    add_node(node, graph, dependencies, count, {hipGraphNodeTypeKernel}, launch_work(*parameters));
  });
}

hipError_t hipGraphAddMemcpyNode1D(hipGraphNode_t* node, hipGraph_t graph,
                                   const hipGraphNode_t* dependencies, size_t count, void* to,
                                   const void* from, size_t size, hipMemcpyKind direction) {
  return api([&] {
    require(size != 0);
    add_node(node, graph, dependencies, count, {hipGraphNodeTypeMemcpy, direction},
             copy_work(to, from, size, direction));
  });
}

hipError_t hipGraphAddHostNode(hipGraphNode_t* node, hipGraph_t graph,
                               const hipGraphNode_t* dependencies, size_t count,
                               const hipHostNodeParams* parameters) {
  return api([&] {
    require(parameters != nullptr && parameters->fn != nullptr);
    add_node(node, graph, dependencies, count, {hipGraphNodeTypeHost},
             [call = *parameters] { call.fn(call.userData); });
  });
}

hipError_t hipGraphAddEmptyNode(hipGraphNode_t* node, hipGraph_t graph,
                                const hipGraphNode_t* dependencies, size_t count) {
  return api([&] { add_node(node, graph, dependencies, count, {hipGraphNodeTypeEmpty}, [] {}); });
}

hipError_t hipGraphGetNodes(hipGraph_t handle, hipGraphNode_t* nodes, size_t* count) {
  return api([&] {
    const Graph& graph = the<Graphs>()[handle];
    if (nodes == nullptr) return put(count, graph.nodes.size());
    require(count != nullptr);
    for (size_t i = 0; i < *count; ++i)
      nodes[i] = i < graph.nodes.size() ? graph.nodes[i].handle : nullptr;
    *count = std::min(*count, graph.nodes.size());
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
    submit(stream, {hipGraphNodeTypeGraph}, [nodes = the<Executables>()[executable].nodes] {
      for (const Node& node : nodes) node.work();
    });
  });
}

hipError_t hipGraphExecUpdate(hipGraphExec_t executable, hipGraph_t graph,
                              hipGraphNode_t* failed_node, hipGraphExecUpdateResult* result) {
  return api([&] {
    require(executable != nullptr && graph != nullptr);
    Graph& old = the<Executables>()[executable];
    const Graph& changed = the<Graphs>()[graph];
    put(failed_node, nullptr);
    put(result, hipGraphExecUpdateErrorTopologyChanged);
    require(changed.nodes.size() == old.nodes.size(), hipErrorGraphExecUpdateFailure);
    for (size_t index = 0; index < old.nodes.size(); ++index) {
      *result = compare_nodes(old, changed, index);
      if (*result == hipGraphExecUpdateSuccess) continue;
      *failed_node = changed.nodes[index].handle;
      throw Failure{hipErrorGraphExecUpdateFailure};
    }
    *result = hipGraphExecUpdateSuccess;
    old = changed;
  });
}

hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return api([&] { the<Executables>().destroy(executable); });
}
