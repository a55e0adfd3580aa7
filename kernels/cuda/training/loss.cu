// The loss with its gradient, in one launch. The formulas are in kernels/base/training/loss.h.
#include "kernels/cuda/attention/prepare_target.cuh"
#include "kernels/cuda/runtime/fusion.h"
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {

// A block prepares its rows in a turn for each 4 columns, which past a few cost more than a launch.
bool can_prepare(const Loss& op) {
  return op.scored.width <= 16 && op.visits() <= kMaxSummingBlocks * kMaxBlockThreads;
}

void take_loss(const Context& context, const Loss& op, const OnGraph<AttendBackward>* next) {
  const auto loss = SumVisits<Loss>::of(op, space_beside(context, next));
  launch(context, ThenPrepare<SumVisits<Loss>>::of(context, loss, kMaxBlockThreads, next));
}

template <>
std::size_t workspace_bytes(const Loss& /*op*/) {
  return kSumVisitsBytes<Loss>;
}

template <>
void run(const Context& context, const Loss& op) {
  take_loss(context, op, nullptr);
}

}  // namespace cugat::cuda
