// A thread takes a node. The formulas are in kernels/base/links/link_graph.h.
#include "kernels/cuda/training/sum_visits.cuh"

namespace cugat::cuda {

template <>
std::size_t workspace_bytes(const CountLinks& /*op*/) {
  return kSumVisitsBytes<CountLinks>;
}

template <>
void run(const Context& context, const CountLinks& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

template <>
std::size_t workspace_bytes(const MeasureSpectrum& /*op*/) {
  return kSumVisitsBytes<MeasureSpectrum>;
}

template <>
void run(const Context& context, const MeasureSpectrum& op) {
  sum_visits</*kServesMany=*/false>(context, op);
}

}  // namespace cugat::cuda
