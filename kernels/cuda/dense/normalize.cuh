// The residual and LayerNorm of one row. With means taken along it:
//
//   stream     = earlier + branch
//   unit       = (stream - mean) / deviation
//   normalized = unit * weight + bias
//
// A lane group, at most a warp, takes a row, 4 columns to a lane. A row wider than 128 columns is
// done in slices.
#pragma once

#include "kernels/base/dense/row_ops.h"
#include "kernels/cuda/runtime/lanes.cuh"

namespace cugat::cuda {

inline Lanes whole_row_lanes(const Normalize& op) { return {1, op.columns, 4}; }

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
  return sum_lanes(Pack<1>{value}, lanes.group_lanes())[0];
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

/// Every lane of the warp must call. Each reads back only what it has itself written to the stream.
__device__ __forceinline__ void normalize_row(const Normalize& op, const Lanes& lanes,
                                              std::int64_t row, bool exists) {
  const std::int64_t start = row * op.columns;
  // A group with no row stays for the shuffles, and touches no memory.
  const auto each_pack = [&](auto visit) {
    if (exists) for_each_pack(lanes, visit);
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

}  // namespace cugat::cuda
