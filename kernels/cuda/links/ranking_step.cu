// A thread draws a node. The formulas are in kernels/base/links/ranking_step.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const PickRankingStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
