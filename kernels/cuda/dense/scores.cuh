// The attention scores of projected rows z:
//
//   source_j = att_src . z_j + bias        target_j likewise        values_j = dropout(z_j)
#pragma once

#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {

/// The end of every projection, while the row is still in registers: stores it, stores it again
/// with dropout as the values, and takes its two scores. `Op` has the member `Projected output`.
template <class Op>
class ScoreRow {
 public:
  using Args = Op;
  static constexpr int kPack = 4;
  static constexpr int kSums = 2;

  __device__ __forceinline__ ScoreRow(const Args& op, Index row, const Lane& lane)
      : op_(op), lane_(lane), row_(row) {}

  static __device__ __forceinline__ void close(const Args& op, Index row, const Lane& lane,
                                               const Pack<2>& sums) {
    const Projected& output = op.output;
    if (output.parameters.source == nullptr) return;
    output.source_scores[lane.score(row)] = sums[0] + output.parameters.source_bias[lane.head];
    output.target_scores[lane.score(row)] = sums[1] + output.parameters.target_bias[lane.head];
  }

  __device__ __forceinline__ Pack<2> finish(const Pack<4>& projected) const {
    Float4::store(op_.output.projected, lane_.element(row_), projected);
    return score(projected);
  }

 protected:
  __device__ __forceinline__ Pack<2> score(const Pack<4>& projected) const {
    const Projected& output = op_.output;
    if (output.values != output.projected) {
      Float4::store(output.values, lane_.element(row_),
                    projected.dropped(DropoutMask(output.dropout), row_, lane_.column));
    }
    if (output.parameters.source == nullptr) return {};
    return {projected.dot(Float4::load(output.parameters.source, lane_.column)),
            projected.dot(Float4::load(output.parameters.target, lane_.column))};
  }

  const Args& op_;
  Lane lane_;
  Index row_;
};

}  // namespace cugat::cuda
