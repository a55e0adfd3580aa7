// From the slots of relations to rows, and back: see kernels/base/tables/slots.h.
#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const SumSlots& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const SumSlotsBackward& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
