// The backward pass of the scores of projected rows z:
//
//   grad z_j     = dropout(grad values_j) + grad source_j att_src + grad target_j att_dst
//   grad att_src = sum_j grad source_j z_j
//
// One kernel sums every small parameter's gradient, the layer's bias included.
#pragma once

#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/lanes.cuh"
#include "kernels/cuda/runtime/merge.cuh"

namespace cugat::cuda {

/// Gives grad z for one lane's columns.
class ScoreChain {
 public:
  __device__ __forceinline__ ScoreChain(const ScoreParameters& parameters, const Dropout& dropout,
                                        Index column)
      : mask_(dropout), column_(column) {
    if (parameters.source == nullptr) return;
    att_src_ = Float4::load(parameters.source, column);
    att_dst_ = Float4::load(parameters.target, column);
  }

  __device__ __forceinline__ Pack<4> operator()(Index row, const Pack<4>& grad_values,
                                                float grad_source, float grad_target) const {
    Pack<4> gradient = grad_values.dropped(mask_, row, column_);
    gradient.add(att_src_, grad_source);
    gradient.add(att_dst_, grad_target);
    return gradient;
  }

 private:
  Pack<4> att_src_{};
  Pack<4> att_dst_{};
  DropoutMask mask_;
  Index column_;
};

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

/// With `kRowsToo` it also writes grad z.
template <bool kRowsToo>
struct SumScores {
  Grid grid;
  ScoresBackward op;
  Lanes lanes;
  GridSum<ParameterSums> sum;

  /// Empty if `op` is null.
  static SumScores of(const ScoresBackward* op, SumSpace& space) {
    if (op == nullptr) return {};
    // No sum here is over a head, so each pack of 4 columns counts as a head of its own.
    const Lanes lanes(op->forward.columns() / 4, 4, 4);
    const int blocks = summing_blocks(op->forward.rows, lanes.group_lanes(), lanes.tiles);
    return {Grid::of(blocks, 1, lanes.tiles), *op, lanes,
            space.take<ParameterSums>(lanes.tiles, blocks, lanes.group_lanes())};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Projected& forward = op.forward;
    const Lane lane = lanes.lane(0);
    const Index head = lane.column / forward.width;
    const bool learned = forward.parameters.source != nullptr;
    const ScoreChain chain(forward.parameters, forward.dropout, lane.column);
    const Index rows = forward.rows.computed(), targets = op.targets.computed();

    ParameterSums sums;
    for (std::int64_t position = element_index(block) >> lanes.group_shift;
         position < rows && lane.active; position += std::int64_t{grid.blocks} * lanes.groups()) {
      const auto row = static_cast<Index>(position);
      const std::int64_t offset = lane.element(row);
      const bool is_target = row < targets;
      const std::int64_t score = offset_of(row, forward.heads, head);
      // Every load comes before any use, so that a row waits for memory once.
      const Pack<4> grad_values = kRowsToo ? Float4::load(op.gradient, offset) : Pack<4>{};
      const Pack<4> grad_output = is_target ? Float4::load(op.grad_output, offset) : Pack<4>{};
      const Pack<4> projected = learned ? Float4::load(forward.projected, offset) : Pack<4>{};
      const float grad_source = learned ? op.grad_source_scores[score] : 0.0F;
      const float grad_target = learned && is_target ? op.grad_target_scores[score] : 0.0F;

      sums.merge({projected * grad_source, projected * grad_target, grad_output, grad_source,
                  grad_target});
      if constexpr (kRowsToo) {
        Float4::store(op.gradient, offset, chain(row, grad_values, grad_source, grad_target));
      }
    }

    if (!merge_grid(sums, lanes.group_lanes(), sum, block, grid.blocks) || !lane.active) return;
    Float4::store(op.grad_bias, lane.column, sums.bias);
    if (!learned) return;
    Float4::store(op.grad_parameters.source, lane.column, sums.source);
    Float4::store(op.grad_parameters.target, lane.column, sums.target);
    if (lane.column == head * forward.width) {
      op.grad_parameters.source_bias[head] = sums.source_bias;
      op.grad_parameters.target_bias[head] = sums.target_bias;
    }
  }
};

}  // namespace cugat::cuda
