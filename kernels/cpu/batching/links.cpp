#include "kernels/cpu/runtime/for_each.h"
#include "kernels/cpu/runtime/simd.h"
#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const PickLinks& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ScorePairs& scored) {
  for_each_range(context, scored.pairs, 256, [&](Index begin, Index end) {
    const ScorePairs op = scored;
    for (Index pair = begin; pair < end; ++pair) {
      const float* source = op.vectors + std::int64_t{op.row(pair, 0)} * op.width;
      const float* target = op.vectors + std::int64_t{op.row(pair, 1)} * op.width;
      op.write(pair, dot(source, target, op.width));
    }
  });
}

template <>
std::size_t workspace_bytes(const ScorePairsBackward& /*op*/) {
  return kSumVisitsBytes<ScorePairsBackward>;
}

template <>
void run(const Context& context, const ScorePairsBackward& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
