// The residual and LayerNorm, one launch each way. With unit = (stream - mean) / deviation, and
// means taken along a row:
//
//   stream      = earlier + branch
//   normalized  = unit * weight + bias
//   grad stream = (scaled - mean(scaled) - unit * mean(scaled * unit)) / deviation,
//                 where scaled = grad normalized * weight
//   grad weight = sum over rows of grad normalized * unit
//
// A lane group, at most a warp, takes a row, 4 columns to a lane. A row wider than 128 columns is
// done in slices.
#include "kernels/cuda/engine.h"
#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/merge.cuh"

namespace cugat::cuda {
namespace {

/// Calls visit(column) for each pack of the row that is this lane's.
template <class Visit>
__device__ __forceinline__ void for_each_pack(const Lanes& lanes, Visit visit) {
  for (Index column = 4 * lanes.group_lane(); column < lanes.width;
       column += 4 * lanes.group_lanes()) {
    visit(column);
  }
}

/// The sum over the lane group, which all of it gets. Every lane of the warp must call.
__device__ __forceinline__ float row_sum(const Lanes& lanes, float value) {
  return lanes.lane(0).head_sum(value);
}

__device__ __forceinline__ Pack<4> less(Pack<4> pack, float amount) {
#pragma unroll
  for (int i = 0; i < 4; ++i) pack[i] -= amount;
  return pack;
}

__device__ __forceinline__ Pack<4> unit_of(const Normalize& op, std::int64_t offset,
                                           const RowStatistics& statistics) {
  return less(Float4::load(op.stream, offset), statistics.mean) * statistics.inverse_deviation;
}

/// A lane reads back only what it has itself written to the stream.
__global__ void __launch_bounds__(kMaxBlockThreads)
    normalize_kernel(const Normalize op, const Lanes lanes) {
  const std::int64_t row = element_index() >> lanes.group_shift;
  const std::int64_t start = row * op.columns;
  // A group past the last row stays for the shuffles, and touches no memory.
  const auto each_pack = [&](auto visit) {
    if (row < op.rows) for_each_pack(lanes, visit);
  };

  float sum = 0.0F;
  each_pack([&](Index column) {
    Pack<4> pack = Float4::load(op.branch, start + column);
    if (op.earlier != nullptr) pack.add(Float4::load(op.earlier, start + column));
    Float4::store(op.stream, start + column, pack);
    sum += pack.sum();
  });
  const float mean = row_sum(lanes, sum) / static_cast<float>(op.features);

  float squares = 0.0F;
  each_pack([&](Index column) {
    const Pack<4> centred = less(Float4::load(op.stream, start + column), mean);
    squares += centred.dot(centred);
  });
  const RowStatistics statistics = op.statistics_of(mean, row_sum(lanes, squares));

  each_pack([&](Index column) {
    Pack<4> result = Float4::load(op.bias, column);
    result.add(unit_of(op, start + column, statistics) * Float4::load(op.weight, column));
    Float4::store(op.normalized, start + column, result);
    if (column == 0) op.statistics[row] = statistics;
  });
}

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
__global__ void __launch_bounds__(kMaxBlockThreads)
    normalize_backward_kernel(const NormalizeBackward op, const Lanes lanes, NormSums* partials,
                              unsigned* tickets) {
  const Normalize& forward = op.forward;
  const Index own_column =
      4 * (static_cast<Index>(blockIdx.y) * lanes.group_lanes() + lanes.group_lane());
  const bool has_column = own_column < forward.columns;
  const auto features = static_cast<float>(forward.features);

  NormSums sums;
  // The trip count is uniform across the block, since the shuffles need every lane.
  for (std::int64_t first = std::int64_t{blockIdx.x} * lanes.groups(); first < forward.rows;
       first += std::int64_t{gridDim.x} * lanes.groups()) {
    const bool has_row = first + lanes.group() < forward.rows;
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
    if (row < op.carried_rows) gradient.add(Float4::load(op.grad_stream, offset));
    Float4::store(op.grad_stream, offset, gradient);
    Float4::store(op.grad_branch, offset, gradient);
    sums.merge({incoming * unit, incoming});
  }

  if (!merge_grid(sums, lanes.group_lanes(), partials, tickets) || !has_column) return;
  Float4::store(op.grad_weight, own_column, sums.weight);
  Float4::store(op.grad_bias, own_column, sums.bias);
}

Lanes whole_row_lanes(const Normalize& op) { return {1, op.columns, 4}; }

}  // namespace

template <>
void run(const Context& context, const Normalize& op) {
  const Lanes lanes = whole_row_lanes(op);
  launch_elements(normalize_kernel, std::int64_t{op.rows} * lanes.group_lanes(), context, op,
                  lanes);
}

template <>
std::size_t workspace_bytes(const NormalizeBackward& op) {
  const Lanes lanes = whole_row_lanes(op.forward);
  const int blocks = summing_blocks(op.forward.rows, lanes.group_lanes(), lanes.slices);
  return blocks * lanes.row_lanes() * sizeof(NormSums);
}

template <>
void run(const Context& context, const NormalizeBackward& op) {
  const Lanes lanes = whole_row_lanes(op.forward);
  launch(normalize_backward_kernel,
         summing_blocks(op.forward.rows, lanes.group_lanes(), lanes.slices), lanes.slices,
         kMaxBlockThreads, context, op, lanes, reinterpret_cast<NormSums*>(context.workspace),
         context.engine->tickets());
}

}  // namespace cugat::cuda
