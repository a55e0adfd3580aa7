#include "kernels/cpu/runtime/for_each.h"
#include "kernels/cpu/runtime/simd.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const WeighEntries& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ClearRows& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const StartWalks& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const BlendWalks& blended) {
  for_each_range(context, blended.candidates, 512, [&](Index begin, Index end) {
    const BlendWalks op = blended;
    const Index queries = op.walks.queries;
    for (Index candidate = begin; candidate < end; ++candidate) {
      const Index place = op.first + candidate;
      const float scale = op.boost(place), least = op.floor(place);
      for (Index query = 0; query < queries; query += kLanes) {
        const Part part(queries - query);
        Floats sum{};
        for (Index step = 2; step <= op.walks.steps; ++step) {
          if (op.factors[step] != 0.0F)
            sum += op.factors[step] * part.load(op.walks.row(step, place) + query);
        }
        part.store(op.scores + std::int64_t{candidate} * queries + query, sum * scale + least);
      }
    }
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
