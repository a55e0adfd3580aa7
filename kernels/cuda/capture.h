#pragma once

#include <functional>

#include "kernels/cuda/runtime.h"

namespace cugat::cuda {

/// What `work` enqueues on `stream`, recorded as a CUDA graph.
class CapturedGraph {
 public:
  CapturedGraph(cudaStream_t stream, const std::function<void()>& work);
  void launch() const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace cugat::cuda
