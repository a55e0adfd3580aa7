// The dot-product decoder of links. The formulas are in kernels/base/batching/links.h.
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

}  // namespace cugat::cuda
