// The CUDA runtime: capturing graphs and launching them.
#include <algorithm>

#include "tests/emulator/machine.h"

using namespace cugat::emulator;
using Nodes = std::vector<CUgraphNode_st>;

struct CUgraph_st {
  Nodes nodes;
};

struct CUgraphExec_st {
  std::shared_ptr<const Nodes> nodes;  // Shared with the launches that have yet to run.
};

namespace {

/// Whether `frontier` comes after every node.
bool joins_all(const Nodes& nodes, std::set<std::size_t> frontier) {
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (!frontier.contains(i)) return false;
    frontier.insert(nodes[i].dependencies.begin(), nodes[i].dependencies.end());
  }
  return true;
}

/// Runs the nodes in an order that only their dependencies and the schedule decide.
void replay(Machine& self, const Nodes& nodes) {
  std::set<std::size_t> done;
  while (done.size() < nodes.size()) {
    std::vector<std::size_t> ready;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!done.contains(i) && std::ranges::includes(done, nodes[i].dependencies)) {
        ready.push_back(i);
      }
    }
    std::size_t next = ready.front();
    if (self.settings.schedule == Schedule::reversed) next = ready.back();
    if (self.settings.schedule == Schedule::random) next = ready[self.random() % ready.size()];
    nodes[next].run();
    done.insert(next);
  }
}

}  // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return runtime_call([&](Machine& self) {
    if (handle == nullptr || handle == cudaStreamLegacy) {
      violate(cudaErrorStreamCaptureUnsupported, "the null stream cannot be captured");
    }
    Stream& stream = self.stream(handle);
    if (stream.capture) violate(cudaErrorIllegalState, "the stream is already capturing");
    stream.capture = std::make_shared<Capture>(Capture{.origin = handle, .mode = mode});
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t* graph) {
  return runtime_call([&](Machine& self) {
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = self.stream(handle).capture;
    if (!capture) violate(cudaErrorIllegalState, "the stream is not capturing");
    if (capture->origin != handle) {
      violate(cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
    }
    if (capture->mode != cudaStreamCaptureModeRelaxed &&
        capture->thread != std::this_thread::get_id()) {
      violate(cudaErrorStreamCaptureWrongThread, "the capture began on another thread");
    }
    const bool joined = joins_all(capture->nodes, handle->frontier);
    for (const auto& [each_handle, each] : self.streams) {
      if (each->capture != capture) continue;
      each->capture = nullptr;
      each->frontier.clear();
    }
    if (capture->invalidated) violate(cudaErrorStreamCaptureInvalidated, "");  // Already reported.
    if (!joined) violate(cudaErrorStreamCaptureUnjoined, "a side stream did not join the capture");
    *graph = new CUgraph_st{std::move(capture->nodes)};
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return runtime_call([&](Machine& self) {
    *status = cudaStreamCaptureStatusNone;
    if (handle == nullptr) return;
    if (const Capture* capture = self.stream(handle).capture.get()) {
      *status =
          capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    }
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, std::size_t* count) {
  return runtime_call([&](Machine&) {
    require(graph != nullptr, "cudaGraphGetNodes of a null graph");
    for (std::size_t i = 0; nodes != nullptr && i < *count; ++i) {
      nodes[i] = i < graph->nodes.size() ? &graph->nodes[i] : nullptr;
    }
    *count = nodes == nullptr ? graph->nodes.size() : std::min(*count, graph->nodes.size());
  });
}

namespace {

/// Last first, since no order is promised.
cudaError_t list_edges(int oldest_driver, cudaGraph_t graph, cudaGraphNode_t* from,
                       cudaGraphNode_t* to, cudaGraphEdgeData* kinds, std::size_t* count) {
  return runtime_call([&](Machine& self) {
    if (self.driver_version() < oldest_driver) {
      violate(cudaErrorCallRequiresNewerDriver, "this form of cudaGraphGetEdges needs driver ",
              oldest_driver);
    }
    require(graph != nullptr, "cudaGraphGetEdges of a null graph");
    require((from == nullptr) == (to == nullptr) && (kinds == nullptr || from != nullptr),
            "cudaGraphGetEdges with only some of its arrays");
    std::size_t edges = 0;
    for (std::size_t node = graph->nodes.size(); node-- > 0;) {
      for (const std::size_t earlier : graph->nodes[node].dependencies) {
        if (from != nullptr && edges < *count) {
          from[edges] = &graph->nodes[earlier];
          to[edges] = &graph->nodes[node];
          if (kinds != nullptr) kinds[edges] = {};
        }
        ++edges;
      }
    }
    *count = from == nullptr ? edges : std::min(*count, edges);
  });
}

}  // namespace

#if CUDART_VERSION < 13000
cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              std::size_t* count) {
  return list_edges(10000, graph, from, to, nullptr, count);
}
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#endif

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* kinds, std::size_t* count) {
  return list_edges(12030, graph, from, to, kinds, count);
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  *type = node->type;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return runtime_call([&](Machine&) {
    require(graph != nullptr, "cudaGraphDestroy of a null graph");
    delete graph;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return runtime_call([&](Machine&) {
    require(graph != nullptr, "cudaGraphInstantiate of a null graph");
    *executable = new CUgraphExec_st{std::make_shared<const Nodes>(graph->nodes)};
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return runtime_call([&](Machine&) {
    require(executable != nullptr, "cudaGraphExecDestroy of a null graph");
    delete executable;
  });
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t handle) {
  return runtime_call([&](Machine& self) {
    require(executable != nullptr, "cudaGraphUpload of a null graph");
    self.refuse_in_capture("cudaGraphUpload", self.stream(handle));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t handle) {
  return runtime_call([&](Machine& self) {
    require(executable != nullptr, "cudaGraphLaunch of a null graph");
    Stream& stream = self.stream(handle);
    self.refuse_in_capture("cudaGraphLaunch", stream);
    ++self.counters.graph_launches;
    for (const CUgraphNode_st& node : *executable->nodes) self.count(node.type);
    self.enqueue(stream, [&self, nodes = executable->nodes] { replay(self, *nodes); });
  });
}
