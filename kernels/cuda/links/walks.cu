// A warp takes a row. The steps after the first are those of attention/aggregate.cu, and the
// formulas are in kernels/base/links/walks.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const WeighEntries& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ClearRows& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const StartWalks& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const BlendWalks& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
