#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const PickItems& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const NextStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
