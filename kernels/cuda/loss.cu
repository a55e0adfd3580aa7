// The loss with its gradient, in one launch. The formulas are in kernels/base/loss.h.
#include "kernels/cuda/sum_visits.cuh"

namespace cugat::cuda {

template <>
std::size_t workspace_bytes(const Loss& /*op*/) {
  return kSumVisitsBytes<Loss>;
}

template <>
void run(const Context& context, const Loss& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cuda
