// The host functions that launch our kernels. None allocates, synchronises or reads back.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "kernels/base/model_ops.h"

namespace cugat::cuda {

struct Context {
  cudaStream_t stream = nullptr;
  std::byte* workspace = nullptr;
  /// kTickets counters that are zero between launches; for sums over all rows.
  unsigned* tickets = nullptr;
};

/// One for each 128 columns of the widest layer.
inline constexpr int kTickets = 1 << 13;

std::size_t saved_bytes(Index targets, const Shape& shape);
std::size_t workspace_bytes(const GraphView& graph, const Shape& shape);
/// The workspace of ScoresBackward and Loss.
std::size_t summing_bytes(Index rows, Index columns);

void run(const Context& context, const GraphView& graph, const Attend& op);
void run(const Context& context, const GraphView& graph, const AttendBackward& op);
void run(const Context& context, const GraphView& graph, const EdgeLogitsForward& op);
void run(const Context& context, const GraphView& graph, const EdgeLogitsBackward& op);
void run(const Context& context, const GraphView& graph, const SoftmaxForward& op);
void run(const Context& context, const GraphView& graph, const SoftmaxBackward& op);
void run(const Context& context, const GraphView& graph, const AggregateForward& op);
void run(const Context& context, const GraphView& graph, const AggregateBackward& op);

void run(const Context& context, const ProjectSparse& op);
void run(const Context& context, const ProjectSparseBackward& op);
/// For small layers only: see kMaxDirectOutputs.
void run(const Context& context, const ProjectDense& op);
void run(const Context& context, const ProjectDenseBackward& op);
/// The scores and values, once cuBLAS has filled `projected`.
void run(const Context& context, const Projected& op);
void run(const Context& context, const ScoresBackward& op);
void run(const Context& context, const Activate& op);
void run(const Context& context, const ActivateBackward& op);
void run(const Context& context, const Loss& op);
void run(const Context& context, const Adam& op);
void run(const Context& context, const KeepBest& op);

}  // namespace cugat::cuda
