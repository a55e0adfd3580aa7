// What a launcher is given, and the two templates that each operation's file specialises.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "kernels/base/runtime/operations.h"
#include "kernels/base/runtime/tuning.h"
#include "kernels/cuda/runtime/queue.h"

namespace cugat::cuda {

class CudaEngine;

struct Context {
  cudaStream_t stream = nullptr;  ///< Use it only within `submit`.
  std::byte* workspace = nullptr;
  CudaEngine* engine = nullptr;  ///< For cuBLAS, and for the tickets of merge_grid.
  Queue* queue = nullptr;        ///< If set, launches wait here for those of other models.
  std::size_t model = 0;

  Tuning tuning() const;
  LaunchOrder order() const { return {stream, tuning().dependent_launch}; }

  /// `call` puts something on the stream, now or when the queue gets to it.
  template <class Call>
  void submit(const Call& call) const {
    if (queue != nullptr) return queue->push({call});
    call();
  }
  /// The same for a kernel of that type, which it copies.
  void submit(const KernelForms& forms, const void* kernel, int threads) const;
};

/// Launches the operation's kernels. It does not allocate, synchronise or read back.
template <class Op>
void run(const Context& context, const Op& op);

/// Calls the `run` of whichever operation it is.
void dispatch(const Context& context, const Operation& op);

template <UsesWorkspace Op>
std::size_t workspace_bytes(const Op& op);

// For every operation that walks a graph: see workspace.cuh.
std::size_t workspace_bytes(const GraphView& graph, const Shape& shape);
std::size_t saved_bytes(Index targets, const Shape& shape);

}  // namespace cugat::cuda
