#pragma once

#include <functional>
#include <mutex>

#include "kernels/base/runtime/engine.h"
#include "kernels/cuda/runtime/runtime.h"

namespace cugat::cuda {

/// A call that may wait for the whole device, such as cudaFree or cublasDestroy, spoils a capture
/// on any thread, whatever the capture's mode. So each capture and each such call holds this lock.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_out_captures();

template <auto destroy>
struct DestroyBetweenCaptures {
  void operator()(auto* handle) const {
    const auto lock = lock_out_captures();
    destroy(handle);
  }
};

/// Like Owned, for a handle of cuBLAS or cuSPARSE. Create it under lock_out_captures too.
template <class Handle, auto destroy>
using LibraryHandle =
    std::unique_ptr<std::remove_pointer_t<Handle>, DestroyBetweenCaptures<destroy>>;

/// What `work` enqueues on `stream`, recorded as a CUDA graph.
class CapturedGraph {
 public:
  CapturedGraph(cudaStream_t stream, const std::function<void()>& work);
  void launch() const;
  GraphSize size() const;

 private:
  cudaStream_t stream_;
  Owned<cudaGraph_t, cudaGraphDestroy> graph_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
};

}  // namespace cugat::cuda
