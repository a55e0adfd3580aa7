#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const Validate& /*op*/) {
  return kSumVisitsBytes<Validate>;
}

template <>
void run(const Context& context, const Validate& op) {
  sum_visits(context, op);
}

template <>
std::size_t workspace_bytes(const RocAuc& op) {
  return kSumVisitsBytes<CountWins> + op.scored.nodes * sizeof(float);
}

template <>
void run(const Context& context, const RocAuc& op) {
  auto* keys = reinterpret_cast<float*>(context.workspace + kSumVisitsBytes<CountWins>);
  for (Index node = 0; node < op.scored.nodes; ++node) keys[node] = op.key(node);
  sort(keys, op.scored.nodes);
  sum_visits(context, CountWins{op, keys});
}

}  // namespace cugat::cpu::CUGAT_ISA
