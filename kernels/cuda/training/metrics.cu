// The validation with the early-stop rule, in one launch, and ROC-AUC. The formulas are
// in kernels/base/training/metrics.h.
#include "kernels/base/runtime/arena.h"
#include "kernels/cuda/graph/sort.h"
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {
namespace {

struct RocAucScratch {
  float* keys;
  float* sorted_keys;
  std::byte* for_sort;
  std::size_t bytes;

  RocAucScratch(void* block, Index nodes) {
    Arena arena(block);
    arena.take<std::byte>(kSumVisitsBytes<CountWins>);
    keys = arena.take<float>(nodes);
    sorted_keys = arena.take<float>(nodes);
    for_sort = arena.take_bytes(sort_bytes(nodes));
    bytes = arena.bytes();
  }
};

struct WriteKey {
  static constexpr bool kServesMany = false;

  RocAuc op;
  float* keys;

  __device__ __forceinline__ void operator()(std::int64_t node) const {
    keys[node] = op.key(static_cast<Index>(node));
  }
};

/// The same wins with no sort. A visit sets a node against a run of others, which is the same for
/// nearly all of a warp.
struct CompareAll {
  using Totals = Sum;
  static constexpr Index kRun = 64;

  RocAuc op;

  CUGAT_PORTABLE Index visits() const { return op.scored.nodes * ceil_div(op.scored.nodes, kRun); }

  CUGAT_PORTABLE Sum visit(Index index) const {
    const Index nodes = op.scored.nodes, node = index % nodes, first = index / nodes * kRun;
    if (op.scored.labels[node] == 0) return {};
    const float score = op.score(node);
    int wins = 0;
    for (Index other = first; other < smaller(first + kRun, nodes); ++other) {
      const float rival = op.score(other);
      wins += op.scored.labels[other] == 0 ? int{rival < score} + int{rival <= score} : 0;
    }
    return {static_cast<double>(wins)};
  }

  CUGAT_PORTABLE void finish(const Sum& wins) const { CountWins{op, nullptr}.finish(wins); }
};

}  // namespace

template <>
std::size_t workspace_bytes(const Validate& /*op*/) {
  return kSumVisitsBytes<Validate>;
}

template <>
void run(const Context& context, const Validate& op) {
  sum_visits(context, op);
}

template <>
std::size_t workspace_bytes(const RocAuc& op) {
  return RocAucScratch(nullptr, op.scored.nodes).bytes;
}

template <>
void run(const Context& context, const RocAuc& op) {
  if (op.scored.nodes <= kMaxComparedNodes) return sum_visits(context, CompareAll{op});
  const RocAucScratch scratch(context.workspace, op.scored.nodes);
  launch_packs<1>(context, op.scored.nodes, 1, WriteKey{op, scratch.keys});
  context.submit([=] {
    sort(context.stream, scratch.keys, scratch.sorted_keys, op.scored.nodes, scratch.for_sort);
  });
  sum_visits</*kServesMany=*/false>(context, CountWins{op, scratch.sorted_keys});
}

}  // namespace cugat::cuda
