// One launch that sums op.visit(0), op.visit(1)... in a fixed order, and gives op.finish the total.
// A thread takes a node.
#pragma once

#include <algorithm>

#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/merge.cuh"

namespace cugat::cuda {

template <class Op, bool kMany = true>
struct SumVisits {
  static constexpr bool kServesMany = kMany;
  using Totals = typename Op::Totals;

  Grid grid;
  Op op;
  GridSum<Totals> sum;

  static SumVisits of(const Op& op, SumSpace space) {
    const int blocks = std::clamp(ceil_div(op.visits(), kMaxBlockThreads), 1, kMaxSummingBlocks);
    return {{static_cast<unsigned>(blocks)}, op, space.take<Totals>(1, blocks, 1)};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    Totals totals;
    for (std::int64_t node = element_index(block); node < op.visits();
         node += std::int64_t{grid.blocks} * blockDim.x) {
      totals.merge(op.visit(static_cast<Index>(node)));
    }
    if (merge_grid(totals, 1, sum, block, grid.blocks)) op.finish(totals);
  }
};

/// What sum_visits uses, at the start of the workspace.
template <class Op>
inline constexpr std::size_t kSumVisitsBytes = kMaxSummingBlocks * sizeof(typename Op::Totals);

template <bool kServesMany = true, class Op>
void sum_visits(const Context& context, const Op& op) {
  launch(context, SumVisits<Op, kServesMany>::of(op, SumSpace(context)));
}

}  // namespace cugat::cuda
