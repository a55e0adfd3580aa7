// The layout of the scratch and saved memory of the operations on graphs.
#pragma once

#include <algorithm>

#include "kernels/base/runtime/arena.h"
#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {

/// What the fused forward pass leaves for the backward pass.
struct Saved {
  float2* softmax;    ///< [targets, heads]: the highest logit, and 1 / sum of exp(logit - highest).
  void* sensitivity;  ///< T [targets, heads, width]: the output's derivative by the target's score.
  float* unrounded_output;  ///< [targets, heads, width], in 16 bits only.
  std::size_t bytes;

  Saved() = default;
  Saved(void* block, Index targets, const Shape& shape) {
    Arena arena(block);
    softmax = arena.take<float2>(targets, shape.heads);
    const std::int64_t elements = std::int64_t{targets} * shape.heads * shape.width;
    sensitivity =
        arena.take<std::byte>(elements, static_cast<std::int64_t>(element_bytes(shape.precision)));
    unrounded_output = shape.precision != Precision::fp32 ? arena.take<float>(elements) : nullptr;
    bytes = arena.bytes();
  }
};

/// The partial states of split rows come first, where reduce_rows expects them.
struct Scratch {
  float4* target_terms;  ///< [targets, heads]: what one launch tells the next about each target.
  std::size_t bytes;

  Scratch(void* block, const GraphView& graph, const Shape& shape) {
    // The arrays' alignment decides between lanes of one element and of 16 bytes: fit both.
    const Lanes lanes(shape.heads, shape.width, 1);
    const Index partials = std::max(graph.incoming.work.partials, graph.outgoing.work.partials);
    const int wide = static_cast<int>(16 / element_bytes(shape.precision));
    std::size_t row_bytes = lanes.row_lanes() * max_state_bytes(1);
    if (shape.width % wide == 0) {
      row_bytes = std::max(
          row_bytes, Lanes(shape.heads, shape.width, wide).row_lanes() * max_state_bytes(wide));
    }
    Arena arena(block);
    arena.take<std::byte>(partials, static_cast<std::int64_t>(row_bytes));
    target_terms = arena.take<float4>(graph.targets, shape.heads);
    bytes = arena.bytes();
  }
};

}  // namespace cugat::cuda
