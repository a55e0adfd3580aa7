// What a launcher is given, and the two templates that each operation's file specialises.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "kernels/base/operations.h"

namespace cugat::cuda {

class CudaEngine;

struct Context {
  cudaStream_t stream = nullptr;
  std::byte* workspace = nullptr;
  CudaEngine* engine = nullptr;  ///< For cuBLAS, and for the tickets of merge_grid.
};

/// Launches the operation's kernels. It does not allocate, synchronise or read back.
template <class Op>
void run(const Context& context, const Op& op);

template <UsesWorkspace Op>
std::size_t workspace_bytes(const Op& op);

// For every operation that walks a graph: see workspace.cuh.
std::size_t workspace_bytes(const GraphView& graph, const Shape& shape);
std::size_t saved_bytes(Index targets, const Shape& shape);

}  // namespace cugat::cuda
