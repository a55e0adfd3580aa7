#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const CountLinks& /*op*/) {
  return kSumVisitsBytes<CountLinks>;
}

template <>
void run(const Context& context, const CountLinks& op) {
  sum_visits(context, op);
}

template <>
std::size_t workspace_bytes(const MeasureSpectrum& /*op*/) {
  return kSumVisitsBytes<MeasureSpectrum>;
}

template <>
void run(const Context& context, const MeasureSpectrum& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
