// The layout of the CPU kernels' scratch and saved memory.
#pragma once

#include "kernels/base/runtime/arena.h"
#include "kernels/base/runtime/operations.h"

namespace cugat::cpu {

/// What the fused forward pass leaves for the backward pass; see
/// kernels/cuda/attention/attention_forward.cu.
struct Saved {
  float* highest;           ///< [targets, heads]
  float* normalizer;        ///< [targets, heads]
  float* sensitivity;       ///< [targets, heads, width]
  float* unrounded_output;  ///< [targets, heads, width], in 16 bits only.
  std::size_t bytes;

  CUGAT_PORTABLE Saved(void* block, Index targets, const Shape& shape) {
    Arena arena(block);
    highest = arena.take<float>(targets, shape.heads);
    normalizer = arena.take<float>(targets, shape.heads);
    const std::int64_t columns = std::int64_t{shape.heads} * shape.width;
    sensitivity = arena.take<float>(targets, columns);
    unrounded_output =
        shape.precision != Precision::fp32 ? arena.take<float>(targets, columns) : nullptr;
    bytes = arena.bytes();
  }
};

/// The backward pass keeps [targets, kTargetTerms, heads] at the start of the workspace.
inline constexpr std::int64_t kTargetTerms = 4;

/// What the pieces of split rows leave, which follows the target terms.
struct Partials {
  float* highest;       ///< [pieces, heads]
  float* head_sums[2];  ///< [pieces, heads]
  float* sums[2];       ///< [pieces, heads, width]
  std::size_t end;      ///< In bytes, from the start of the workspace.

  CUGAT_PORTABLE Partials(std::byte* workspace, const GraphView& graph, const Shape& shape) {
    const Index pieces = larger(graph.incoming.work.chunks, graph.outgoing.work.chunks);
    Arena arena(workspace);
    arena.take<float>(graph.targets * kTargetTerms, shape.heads);
    highest = arena.take<float>(pieces, shape.heads);
    for (float*& each : head_sums) each = arena.take<float>(pieces, shape.heads);
    for (float*& each : sums)
      each = arena.take<float>(pieces, std::int64_t{shape.heads} * shape.width);
    end = arena.bytes();
  }
};

/// Starting and finishing a row costs about as much as this many edges.
inline constexpr std::int64_t kRowCost = 6;

/// A sum over rows is cut into at most this many slabs, each with its own partial result.
inline constexpr Index kMaxSlabs = 128;

CUGAT_PORTABLE Index slab_rows(Index rows, Index max_slabs = kMaxSlabs) {
  return larger(128, ceil_div(rows, max_slabs));
}

CUGAT_PORTABLE Index slab_count(Index rows, Index max_slabs = kMaxSlabs) {
  return ceil_div(rows, slab_rows(rows, max_slabs));
}

}  // namespace cugat::cpu
