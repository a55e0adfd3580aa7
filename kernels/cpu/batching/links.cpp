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
      Floats sums{};
      for (Index column = 0; column < op.width; column += kLanes) {
        const Part part(op.width - column);
        sums += part.load(source + column) * part.load(target + column);
      }
      op.write(pair, sum_runs(sums, kLanes)[0]);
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

template <>
void run(const Context& context, const KeepTop& kept) {
  for_each_range(context, kept.rows, 64, [&](Index begin, Index end) {
    const KeepTop op = kept;
    for (Index row = begin; row < end; ++row) {
      if (op.first_tile) op.clear(row, Turn{});
      const float* scores = op.scores + std::int64_t{row} * op.columns;
      for (Index first = 0; first < op.columns; first += kLanes) {
        const Index left = op.columns - first;
        const Ints passes =
            (Part(left).load(scores + first) > op.bar(row)) & (lane_numbers() < left);
        for (unsigned lanes = true_lanes(passes); lanes != 0; lanes &= lanes - 1)
          op.offer(row, first + __builtin_ctz(lanes));
      }
    }
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
