#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Loss& /*op*/) {
  return kSumVisitsBytes<Loss>;
}

template <>
void run(const Context& context, const Loss& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
