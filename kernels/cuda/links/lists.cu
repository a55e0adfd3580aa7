// Each query's best candidates. The operations are described in kernels/base/links/lists.h.
//
// A block takes a query. It finds the score of its last pick a byte at a time, by four histograms
// of the scores' bits, and then writes out those that pass. So nothing is sorted but the few picks,
// and the time does not depend on the order or on the number of picks.
#include "kernels/cuda/runtime/for_each.cuh"
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {
namespace {

constexpr int kBins = 256;
constexpr int kPickThreads = kBins;

/// Bits that rise with the score, and are 0 for a candidate that may not be picked.
__device__ __forceinline__ unsigned key_of(const PickBest& op, Index place, Index query) {
  const float score = op.scores.at(place, query);
  if (!(score > -INFINITY) || !op.admits(place)) return 0;
  const unsigned bits = __float_as_uint(score == 0.0F ? 0.0F : score);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

/// Gives each thread the sum of the values of those before it. Every thread must call.
__device__ __forceinline__ unsigned sum_before(unsigned value, unsigned* sums) {
  const unsigned thread = threadIdx.x;
  unsigned sum = value;
  for (unsigned distance = 1; distance < kPickThreads; distance *= 2) {
    sums[thread] = sum;
    __syncthreads();
    if (thread >= distance) sum += sums[thread - distance];
    __syncthreads();
  }
  return sum - value;
}

/// The least key that is picked, and how many of the candidates with just that key are.
struct Threshold {
  unsigned key, ties;
};

__global__ void __launch_bounds__(kPickThreads)
    pick_best_kernel(bool dependent, const __grid_constant__ PickBest op) {
  await_turn(dependent);
  CUGAT_SHARED(unsigned, bins, kBins);
  CUGAT_SHARED(Threshold, found, 1);
  const auto query = static_cast<Index>(blockIdx.x), thread = static_cast<Index>(threadIdx.x);
  const Index* range = op.ranges + 2 * std::int64_t{query};
  const Index begin = range[0], end = range[1];
  for (Index slot = thread; slot < op.count; slot += kPickThreads)
    op.write(slot, query, -1, -INFINITY);
  if (begin == end) return;

  Threshold least{0, static_cast<unsigned>(op.count)};
  for (int shift = 24; shift >= 0 && op.count < end - begin; shift -= 8) {
    bins[thread] = 0;
    __syncthreads();
    for (Index place = begin + thread; place < end; place += kPickThreads) {
      const unsigned key = key_of(op, place, query);
      // The highest digit takes the first bin.
      if ((key ^ least.key) >> shift < kBins) atomicAdd(bins + (~key >> shift) % kBins, 1U);
    }
    __syncthreads();
    const unsigned own = bins[thread], higher = sum_before(own, bins);
    if (higher < least.ties && least.ties <= higher + own)
      *found = {least.key | (kBins - 1U - thread) << shift, least.ties - higher};
    __syncthreads();
    least = *found;
  }

  // A thread now takes consecutive candidates, so the picks rise, and the lower places win a tie.
  const Index share = ceil_div(end - begin, kPickThreads);
  const Index first = begin + smaller(thread * share, end - begin),
              last = first + smaller(share, end - first);
  unsigned above = 0, tied = 0;
  for (Index place = first; place < last; ++place) {
    const unsigned key = key_of(op, place, query);
    above += key > least.key ? 1 : 0;
    tied += key == least.key ? 1 : 0;
  }
  const unsigned ties = least.key == 0 ? 0 : least.ties;
  tied = sum_before(tied, bins);
  auto slot = static_cast<Index>(sum_before(above, bins) + smaller(tied, ties));
  for (Index place = first; place < last; ++place) {
    const unsigned key = key_of(op, place, query);
    if (key > least.key || (key == least.key && tied++ < ties))
      op.write(slot++, query, place, op.scores.at(place, query));
  }
}

/// A thread takes a pick, and counts those that precede it. A warp's loads are of adjacent queries.
struct RankPick {
  SortPicks op;

  CUGAT_PORTABLE Extent extent() const { return {op.count * op.queries}; }
  __device__ __forceinline__ void visit(Index index) const {
    const Index slot = index / op.queries, query = index % op.queries;
    const Pick own = op.pick(slot, query);
    Index rank = 0;
    for (Index other = 0; other < op.count && rank < op.top; ++other) {
      const Pick rival = op.pick(other, query);
      rank += rival.precedes(own) || (rival.place == own.place && other < slot) ? 1 : 0;
    }
    if (rank < op.top) op.write(rank, query, own);
  }
};

}  // namespace

template <>
void run(const Context& context, const StrikeOut& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const PickBest& op) {
  launch(pick_best_kernel, op.scores.queries, 1, kPickThreads, context, op);
}

template <>
void run(const Context& context, const SortPicks& op) {
  for_each(context, RankPick{op});
}

template <>
std::size_t workspace_bytes(const JudgeLists& /*op*/) {
  return kSumVisitsBytes<JudgeLists>;
}

template <>
void run(const Context& context, const JudgeLists& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

}  // namespace cugat::cuda
