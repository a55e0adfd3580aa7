// The validation with the early-stop rule, in one launch, and ROC-AUC by a sort. The formulas are
// in kernels/base/metrics.h.
#include "kernels/base/arena.h"
#include "kernels/cuda/sort.h"
#include "kernels/cuda/sum_visits.cuh"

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

__global__ void __launch_bounds__(kMaxBlockThreads)
    write_keys_kernel(const RocAuc op, float* keys) {
  const std::int64_t node = element_index();
  if (node < op.scored.nodes) keys[node] = op.key(static_cast<Index>(node));
}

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
  const RocAucScratch scratch(context.workspace, op.scored.nodes);
  launch_elements(write_keys_kernel, op.scored.nodes, context, op, scratch.keys);
  sort(context.stream, scratch.keys, scratch.sorted_keys, op.scored.nodes, scratch.for_sort);
  sum_visits(context, CountWins{op, scratch.sorted_keys});
}

}  // namespace cugat::cuda
