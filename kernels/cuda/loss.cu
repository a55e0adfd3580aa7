// The loss with its gradient, or the validation with the early-stop rule, in one launch. A thread
// takes a node; the formulas are in kernels/base/loss.h.
#include <algorithm>

#include "kernels/cuda/engine.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/merge.cuh"

namespace cugat::cuda {
namespace {

__global__ void __launch_bounds__(kMaxBlockThreads, 2)
    loss_kernel(const Loss op, LossTotals* partials, unsigned* tickets) {
  LossTotals totals;
  for (std::int64_t node = element_index(); node < op.visits();
       node += std::int64_t{gridDim.x} * blockDim.x) {
    totals.merge(op.visit(static_cast<Index>(node)));
  }
  if (merge_grid(totals, 1, partials, tickets)) op.finish(totals);
}

}  // namespace

template <>
std::size_t workspace_bytes(const Loss& /*op*/) {
  return kMaxSummingBlocks * sizeof(LossTotals);
}

template <>
void run(const Context& context, const Loss& op) {
  const int blocks = std::clamp(ceil_div(op.visits(), kMaxBlockThreads), 1, kMaxSummingBlocks);
  launch(loss_kernel, blocks, 1, kMaxBlockThreads, context, op,
         reinterpret_cast<LossTotals*>(context.workspace), context.engine->tickets());
}

}  // namespace cugat::cuda
