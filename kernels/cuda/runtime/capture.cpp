#include "kernels/cuda/runtime/capture.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

namespace cugat::cuda {
namespace {

cudaError_t get_edges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                      cudaGraphEdgeData* kinds, std::size_t* count) {
#if CUDART_VERSION < 13000
  // Edges have kinds from CUDA 12.3 on, and an older driver lacks the call that gives them.
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  if (driver < 12030) return cudaGraphGetEdges(graph, from, to, count);
  return cudaGraphGetEdges_v2(graph, from, to, kinds, count);
#else
  return cudaGraphGetEdges(graph, from, to, kinds, count);
#endif
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_out_captures() {
  // Never destroyed, because a static object may free device memory as the program ends.
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

CapturedGraph::CapturedGraph(cudaStream_t stream, const std::function<void()>& work)
    : stream_(stream) {
  cudaGraph_t graph = nullptr;
  const auto lock = lock_out_captures();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);  // The stream is unusable until its capture has ended.
    graph_.reset(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  graph_.reset(graph);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0), "cudaGraphInstantiate");
  executable_.reset(executable);
}

void CapturedGraph::launch() const {
  check(cudaGraphLaunch(executable_.get(), stream_), "cudaGraphLaunch");
}

GraphSize CapturedGraph::size() const {
  std::size_t nodes = 0, edges = 0;
  check(cudaGraphGetNodes(graph_.get(), nullptr, &nodes), "cudaGraphGetNodes");
  check(get_edges(graph_.get(), nullptr, nullptr, nullptr, &edges), "cudaGraphGetEdges");
  if (edges == 0) return {static_cast<int>(nodes), nodes > 0 ? 1 : 0};
  std::vector<cudaGraphNode_t> from(edges), to(edges);
  std::vector<cudaGraphEdgeData> kinds(edges);  // Without room for these, the call may refuse.
  check(get_edges(graph_.get(), from.data(), to.data(), kinds.data(), &edges), "cudaGraphGetEdges");

  struct Node {
    int waits_for = 0;
    std::vector<Node*> followers;
  };
  std::unordered_map<cudaGraphNode_t, Node> linked;
  for (std::size_t edge = 0; edge < edges; ++edge) {
    linked[from[edge]].followers.push_back(&linked[to[edge]]);
    ++linked[to[edge]].waits_for;
  }
  // The chain is as long as there are waves of nodes that have nothing left to wait for.
  std::vector<Node*> wave;
  for (cudaGraphNode_t handle : from) {
    Node& node = linked[handle];
    if (node.waits_for != 0) continue;
    node.waits_for = -1;  // It may begin several edges.
    wave.push_back(&node);
  }
  GraphSize size{static_cast<int>(nodes), 0};
  for (; !wave.empty(); ++size.longest_chain) {
    for (const Node* node : std::exchange(wave, {})) {
      std::ranges::copy_if(node->followers, std::back_inserter(wave),
                           [](Node* follower) { return --follower->waits_for == 0; });
    }
  }
  return size;
}

}  // namespace cugat::cuda
