// From the slots of relations to rows, and back: see kernels/base/tables/slots.h.
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {

template <>
void run(const Context& context, const SumSlots& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const SumSlotsBackward& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
