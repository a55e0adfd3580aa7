#include "kernels/cuda/capture.h"

namespace cugat::cuda {

std::unique_lock<std::recursive_mutex> lock_out_captures() {
  // Never destroyed, because a static object may free device memory as the program ends.
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

CapturedGraph::CapturedGraph(cudaStream_t stream, const std::function<void()>& work)
    : stream_(stream) {
  using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
  cudaGraph_t graph = nullptr;
  const auto lock = lock_out_captures();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream, &graph);  // The stream is unusable until its capture has ended.
    const Graph abandoned(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "cudaStreamEndCapture");
  const Graph captured(graph);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph, 0), "cudaGraphInstantiate");
  executable_.reset(executable);
}

void CapturedGraph::launch() const {
  check(cudaGraphLaunch(executable_.get(), stream_), "cudaGraphLaunch");
}

}  // namespace cugat::cuda
