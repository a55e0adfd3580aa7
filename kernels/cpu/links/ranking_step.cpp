#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const PickRankingStep& op) {
  for_each(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
