// The backward pass of the scores, as a launch of its own.
#include "kernels/cuda/dense/scores_backward.cuh"
#include "kernels/cuda/runtime/fusion.h"

namespace cugat::cuda {

template <>
std::size_t workspace_bytes(const ScoresBackward& op) {
  SumSpace space;
  SumScores<true>::of(&op, space);
  return space.bytes();
}

template <>
void run(const Context& context, const ScoresBackward& op) {
  SumSpace space(context);
  launch(context, SumScores<true>::of(&op, space));
}

void sum_scores(const Context& context, const ScoresBackward& scores) {
  SumSpace space(context);
  launch(context, SumScores<false>::of(&scores, space));
}

}  // namespace cugat::cuda
