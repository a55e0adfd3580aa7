// Dealing out a step's items, in one launch. The formulas are in kernels/base/dealing.h.
#include "kernels/cuda/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const DealItems& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const NextStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
