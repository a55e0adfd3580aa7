#include "kernels/cpu/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const DealItems& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const NextStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
