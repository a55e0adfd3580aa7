// One launch that sums op.visit(0), op.visit(1)... in a fixed order, and gives op.finish the total.
// A thread takes a node.
#pragma once

#include <algorithm>

#include "kernels/cuda/engine.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/merge.cuh"

namespace cugat::cuda {

template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads, 2)
    sum_visits_kernel(const Op op, typename Op::Totals* partials, unsigned* tickets) {
  typename Op::Totals totals;
  for (std::int64_t node = element_index(); node < op.visits();
       node += std::int64_t{gridDim.x} * blockDim.x) {
    totals.merge(op.visit(static_cast<Index>(node)));
  }
  if (merge_grid(totals, 1, partials, tickets)) op.finish(totals);
}

/// What sum_visits uses, at the start of the workspace.
template <class Op>
inline constexpr std::size_t kSumVisitsBytes = kMaxSummingBlocks * sizeof(typename Op::Totals);

template <class Op>
void sum_visits(const Context& context, const Op& op) {
  const int blocks = std::clamp(ceil_div(op.visits(), kMaxBlockThreads), 1, kMaxSummingBlocks);
  launch(sum_visits_kernel<Op>, blocks, 1, kMaxBlockThreads, context, op,
         reinterpret_cast<typename Op::Totals*>(context.workspace), context.engine->tickets());
}

}  // namespace cugat::cuda
