// Picking a batch's items, in one launch. The formulas are in kernels/base/batching/batch_order.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const PickItems& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const NextStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
