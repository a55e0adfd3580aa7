// The features of pairs. Eight lanes take a pair: they share out its dot product and the lookups of
// its shorter row, one of them writes the features, and all take their asinh. The formulas are in
// kernels/base/links/pair_features.h.
#include "kernels/cuda/runtime/for_each.cuh"
#include "kernels/cuda/runtime/lanes.cuh"

namespace cugat::cuda {
namespace {

constexpr int kPairLanes = 8;

__global__ void __launch_bounds__(kMaxBlockThreads)
    describe_pairs_kernel(bool dependent, const __grid_constant__ DescribePairs op) {
  await_turn(dependent);
  const std::int64_t index = element_index() / kPairLanes;
  const auto lane = static_cast<Index>(threadIdx.x % kPairLanes);
  // Lanes with no pair stay, as the shuffles need the whole warp.
  const bool has_row = index < op.pairs.count;
  const DescribePairs::Pair pair = op.pair(has_row ? static_cast<Index>(index) : 0);
  const bool has_pair = has_row && pair.other_place >= 0;

  Pack<4> sums{};
  if (has_pair) {
    const SharedNeighbours shared = op.shared(pair, {lane, kPairLanes});
    sums = {0.0F, shared.count, shared.adamic_adar, shared.resource};
    const float *query = op.query_vectors.of(pair.query), *other = op.other_vectors.of(pair.other);
    for (Index column = 4 * lane; column < op.width; column += 4 * kPairLanes)
      sums[0] += Float4::load(query, column).dot(Float4::load(other, column));
  }
  sums = sum_lanes(sums, kPairLanes);

  float* row = op.features + (has_row ? index : 0) * op.pitch;
  if (has_pair && lane == 0) op.write(pair, sums[0], {sums[1], sums[2], sums[3]}, row);
  __syncwarp();
  for (Index column = lane; has_row && column < op.pitch; column += kPairLanes)
    row[column] = has_pair && column < op.layout.count() ? 0.5F * asinhf(row[column]) : 0.0F;
}

}  // namespace

template <>
void run(const Context& context, const DescribePairs& op) {
  launch_elements(describe_pairs_kernel, std::int64_t{op.pairs.count} * kPairLanes, context, op);
}

template <>
void run(const Context& context, const PickVectors& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
