// The decoder of links, and the running top K. The formulas are in kernels/base/batching/links.h.
#include "kernels/cuda/attention/rows.cuh"
#include "kernels/cuda/runtime/for_each.cuh"
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {
namespace {

/// A lane group takes a pair.
class ScorePair {
 public:
  using Args = ScorePairs;
  static constexpr int kPack = 4;
  static constexpr int kSums = 1;
  static constexpr bool kServesMany = false;

  __device__ __forceinline__ ScorePair(const Args& op, Index pair, const Lane& lane)
      : source_(Float4::load(op.vectors, lane.element(op.row(pair, 0)))),
        target_(Float4::load(op.vectors, lane.element(op.row(pair, 1)))) {}

  __device__ __forceinline__ Pack<1> finish() const { return {source_.dot(target_)}; }

  static __device__ __forceinline__ void close(const Args& op, Index pair, const Lane& /*lane*/,
                                               const Pack<1>& sums) {
    op.write(pair, sums[0]);
  }

 private:
  Pack<kPack> source_;
  Pack<kPack> target_;
};

/// A warp takes a row. Of n scores in random order about K log(n / K) ever pass the bar, so all
/// lanes look, and one inserts.
__global__ void __launch_bounds__(kMaxBlockThreads, 2)
    keep_top_kernel(bool dependent, const __grid_constant__ KeepTop op) {
  await_turn(dependent);
  if (element_index() / kWarpThreads >= op.rows) return;
  const auto row = static_cast<Index>(element_index() / kWarpThreads);
  const auto lane = static_cast<Index>(threadIdx.x % kWarpThreads);
  if (op.first_tile) op.clear(row, {lane, kWarpThreads});
  __syncwarp();
  const float* scores = op.scores + std::int64_t{row} * op.columns;
  float bar = op.bar(row);
  for (Index first = 0; first < op.columns; first += kLoadsInFlight * kWarpThreads) {
    float loaded[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Index column = first + i * kWarpThreads + lane;
      loaded[i] = column < op.columns ? scores[column] : -INFINITY;
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const unsigned passing = __ballot_sync(kWholeWarp, loaded[i] > bar);
      if (passing == 0) continue;
      __syncwarp();  // Every lane has read the bar that lane 0 is about to move.
      for (unsigned left = lane == 0 ? passing : 0; left != 0; left &= left - 1) {
        op.offer(row, first + i * kWarpThreads + __ffs(static_cast<int>(left)) - 1);
      }
      __syncwarp();
      bar = op.bar(row);
    }
  }
}

}  // namespace

template <>
void run(const Context& context, const PickLinks& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ScorePairs& op) {
  map_rows<ScorePair>(context, op.pairs, 1, op.width, op);
}

template <>
std::size_t workspace_bytes(const ScorePairsBackward& /*op*/) {
  return kSumVisitsBytes<ScorePairsBackward>;
}

template <>
void run(const Context& context, const ScorePairsBackward& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

template <>
void run(const Context& context, const KeepTop& op) {
  launch_elements(keep_top_kernel, std::int64_t{op.rows} * kWarpThreads, context, op);
}

}  // namespace cugat::cuda
