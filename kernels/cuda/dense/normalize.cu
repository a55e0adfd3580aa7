// The residual and LayerNorm, one launch each way. In the terms of normalize.cuh:
//
//   grad stream = (scaled - mean(scaled) - unit * mean(scaled * unit)) / deviation,
//                 where scaled = grad normalized * weight
//   grad weight = sum over rows of grad normalized * unit
#include "kernels/cuda/dense/normalize.cuh"

#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/merge.cuh"

namespace cugat::cuda {
namespace {

struct NormalizeRows {
  Grid grid;
  Normalize op;
  Lanes lanes;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const std::int64_t row = element_index(block) >> lanes.group_shift;
    normalize_row(op, lanes, row, row < op.rows.computed());
  }
};

struct NormSums {
  Pack<4> weight{};
  Pack<4> bias{};

  __device__ __forceinline__ void merge(const NormSums& other) {
    weight.add(other.weight);
    bias.add(other.bias);
  }
};

/// Each tile of the grid (blockIdx.y) writes one slice of every row, so that a lane sums the same 4
/// columns of the parameters' gradients throughout. For the two means it reads the whole row, so
/// past 128 columns, where there are several tiles, those reads grow with the square of the width.
struct NormalizeRowsBackward {
  Grid grid;
  NormalizeBackward op;
  Lanes lanes;
  GridSum<NormSums> sum;

  static NormalizeRowsBackward of(const NormalizeBackward& op, SumSpace& space) {
    const Lanes lanes = whole_row_lanes(op.forward);
    const int blocks = summing_blocks(op.forward.rows, lanes.group_lanes(), lanes.slices);
    return {Grid::of(blocks, 1, lanes.slices), op, lanes,
            space.take<NormSums>(lanes.slices, blocks, lanes.group_lanes())};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Normalize& forward = op.forward;
    const Index own_column =
        4 * (static_cast<Index>(blockIdx.y) * lanes.group_lanes() + lanes.group_lane());
    const bool has_column = own_column < forward.columns;
    const auto features = static_cast<float>(forward.features);
    const Index rows = forward.rows.computed(), carried_rows = op.carried_rows.computed();

    NormSums sums;
    // The trip count is uniform across the block, since the shuffles need every lane.
    for (std::int64_t first = std::int64_t{block} * lanes.groups(); first < rows;
         first += std::int64_t{grid.blocks} * lanes.groups()) {
      const bool has_row = first + lanes.group() < rows;
      const std::int64_t row = has_row ? first + lanes.group() : first;
      const std::int64_t start = row * forward.columns;
      const RowStatistics statistics = forward.statistics[row];

      float scaled_sum = 0.0F;
      float product_sum = 0.0F;
      for_each_pack(lanes, [&](Index column) {
        const Pack<4> scaled =
            Float4::load(op.grad_normalized, start + column) * Float4::load(forward.weight, column);
        scaled_sum += scaled.sum();
        product_sum += scaled.dot(unit_of(forward, start + column, statistics));
      });
      const float scaled_mean = row_sum(lanes, scaled_sum) / features;
      const float product_mean = row_sum(lanes, product_sum) / features;
      if (!has_row || !has_column) continue;

      const std::int64_t offset = start + own_column;
      const Pack<4> incoming = Float4::load(op.grad_normalized, offset);
      const Pack<4> unit = unit_of(forward, offset, statistics);
      Pack<4> gradient = less(incoming * Float4::load(forward.weight, own_column), scaled_mean);
      gradient.add(unit, -product_mean);
      gradient = gradient * statistics.inverse_deviation;
      if (row < carried_rows) gradient.add(Float4::load(op.grad_stream, offset));
      Float4::store(op.grad_stream, offset, gradient);
      Float4::store(op.grad_branch, offset, gradient);
      sums.merge({incoming * unit, incoming});
    }

    if (!merge_grid(sums, lanes.group_lanes(), sum, block, grid.blocks) || !has_column) return;
    Float4::store(op.grad_weight, own_column, sums.weight);
    Float4::store(op.grad_bias, own_column, sums.bias);
  }
};

}  // namespace

template <>
void run(const Context& context, const Normalize& op) {
  const Lanes lanes = whole_row_lanes(op);
  launch(context,
         NormalizeRows{Grid::of(op.rows, kMaxBlockThreads / lanes.group_lanes()), op, lanes});
}

template <>
std::size_t workspace_bytes(const NormalizeBackward& op) {
  SumSpace space;
  NormalizeRowsBackward::of(op, space);
  return space.bytes();
}

template <>
void run(const Context& context, const NormalizeBackward& op) {
  SumSpace space(context);
  launch(context, NormalizeRowsBackward::of(op, space));
}

}  // namespace cugat::cuda
