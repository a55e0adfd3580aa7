// The attention scores of projected rows z, and their backward pass:
//
//   source_j = att_src . z_j + bias        target_j likewise        values_j = dropout(z_j)
//
//   grad z_j     = dropout(grad values_j) + grad source_j att_src + grad target_j att_dst
//   grad att_src = sum_j grad source_j z_j
//
// The backward launch sums every small parameter's gradient, the layer's bias included.
#include "kernels/cuda/scores.cuh"

#include "kernels/cuda/engine.h"

namespace cugat::cuda {
namespace {

struct ParameterSums {
  Pack<4> source{};
  Pack<4> target{};
  Pack<4> bias{};
  float source_bias = 0.0F;
  float target_bias = 0.0F;

  __device__ __forceinline__ void merge(const ParameterSums& other) {
    source.add(other.source);
    target.add(other.target);
    bias.add(other.bias);
    source_bias += other.source_bias;
    target_bias += other.target_bias;
  }
};

/// No sum here is over a head, so each pack of 4 columns counts as a head of its own.
Lanes column_lanes(Index columns) { return {columns / 4, 4, 4}; }

__global__ void __launch_bounds__(kMaxBlockThreads)
    scores_backward_kernel(const ScoresBackward op, const Lanes lanes, ParameterSums* partials,
                           unsigned* tickets) {
  const Projected& forward = op.forward;
  const Lane lane = lanes.lane(0);
  const Index head = lane.column / forward.width;
  const bool learned = forward.parameters.source != nullptr;
  const Pack<4> att_src =
      learned ? Float4::load(forward.parameters.source, lane.column) : Pack<4>{};
  const Pack<4> att_dst =
      learned ? Float4::load(forward.parameters.target, lane.column) : Pack<4>{};
  const DropoutMask mask(forward.dropout);

  ParameterSums sums;
  for (std::int64_t position = element_index() >> lanes.group_shift;
       position < forward.rows && lane.active;
       position += std::int64_t{gridDim.x} * lanes.groups()) {
    const auto row = static_cast<Index>(position);
    const std::int64_t offset = lane.element(row);
    const bool is_target = row < op.targets;
    const std::int64_t score = offset_of(row, forward.heads, head);
    // Every load comes before any use, so that a row waits for memory once.
    const Pack<4> grad_values = Float4::load(op.gradient, offset);
    const Pack<4> grad_output = is_target ? Float4::load(op.grad_output, offset) : Pack<4>{};
    const Pack<4> projected = learned ? Float4::load(forward.projected, offset) : Pack<4>{};
    const float grad_source = learned ? op.grad_source_scores[score] : 0.0F;
    const float grad_target = learned && is_target ? op.grad_target_scores[score] : 0.0F;

    Pack<4> gradient = grad_values.dropped(mask, row, lane.column);
    gradient.add(att_src, grad_source);
    gradient.add(att_dst, grad_target);
    sums.merge(
        {projected * grad_source, projected * grad_target, grad_output, grad_source, grad_target});
    Float4::store(op.gradient, offset, gradient);
  }

  if (!merge_grid(sums, lanes.group_lanes(), partials, tickets) || !lane.active) return;
  Float4::store(op.grad_bias, lane.column, sums.bias);
  if (!learned) return;
  Float4::store(op.grad_parameters.source, lane.column, sums.source);
  Float4::store(op.grad_parameters.target, lane.column, sums.target);
  if (lane.column == head * forward.width) {
    op.grad_parameters.source_bias[head] = sums.source_bias;
    op.grad_parameters.target_bias[head] = sums.target_bias;
  }
}

}  // namespace

template <>
std::size_t workspace_bytes(const ScoresBackward& op) {
  const Lanes lanes = column_lanes(op.forward.columns());
  return summing_blocks(op.forward.rows, lanes.group_lanes(), lanes.tiles) * lanes.row_lanes() *
         sizeof(ParameterSums);
}

template <>
void run(const Context& context, const ScoresBackward& op) {
  const Lanes lanes = column_lanes(op.forward.columns());
  launch(scores_backward_kernel, summing_blocks(op.forward.rows, lanes.group_lanes(), lanes.tiles),
         lanes.tiles, kMaxBlockThreads, context, op, lanes,
         reinterpret_cast<ParameterSums*>(context.workspace), context.engine->tickets());
}

}  // namespace cugat::cuda
