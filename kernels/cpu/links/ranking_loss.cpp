#include "kernels/cpu/runtime/simd.h"
#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const UnitVectors& scaled) {
  for_each_range(context, scaled.rows * scaled.heads, 1024, [&](Index begin, Index end) {
    const UnitVectors op = scaled;
    for (std::int64_t vector = begin; vector < end; ++vector) {
      const float* input = op.input + vector * op.width;
      const float factor = 1.0F / sqrtf(dot(input, input, op.width) + UnitVectors::kEpsilon);
      for (Index column = 0; column < op.width; column += kLanes) {
        const Part part(op.width - column);
        part.store(op.unit + vector * op.width + column, part.load(input + column) * factor);
      }
      op.inverse_lengths[vector] = factor;
    }
  });
}

template <>
void run(const Context& context, const UnitVectorsBackward& op) {
  for_each_range(context, op.forward.rows * op.forward.heads, 1024, [&](Index begin, Index end) {
    const Index width = op.forward.width;
    for (std::int64_t vector = begin; vector < end; ++vector) {
      const float *unit = op.forward.unit + vector * width, *slopes = op.grad_unit + vector * width;
      const float along = dot(slopes, unit, width), factor = op.forward.inverse_lengths[vector];
      for (Index column = 0; column < width; column += kLanes) {
        const Part part(width - column);
        part.store(op.grad_input + vector * width + column,
                   (part.load(slopes + column) - part.load(unit + column) * along) * factor);
      }
    }
  });
}

template <>
void run(const Context& context, const SoftmaxTile& tile) {
  for_each_range(context, tile.rows, 16, [&](Index begin, Index end) {
    const SoftmaxTile op = tile;
    const Index columns = op.columns();
    for (Index row = begin; row < end; ++row) {
      float* cosines = op.cosines(row);
      const float share = op.loss.row_share(op.first + row);
      if (share > 0) op.strike(row, Turn{});
      Floats sums{};
      for (Index column = 0; share > 0 && column < columns; column += kLanes) {
        const Part part(columns - column);
        const Floats terms = part.keep(exp(SoftmaxTile::exponent(part.load(cosines + column))));
        part.store(cosines + column, terms);
        sums += terms;
      }
      const float factor = op.finish(row, share, sum_runs(sums, kLanes)[0], true);
      for (Index column = 0; column < columns; column += kLanes) {
        const Part part(columns - column);
        part.store(cosines + column, part.load(cosines + column) * factor);
      }
    }
  });
}

template <>
std::size_t workspace_bytes(const SoftmaxEdges& /*op*/) {
  return kSumVisitsBytes<SoftmaxEdges>;
}

template <>
void run(const Context& context, const SoftmaxEdges& op) {
  sum_visits(context, op);
}

template <>
std::size_t workspace_bytes(const ScorerLoss& /*op*/) {
  return kSumVisitsBytes<ScorerLoss>;
}

template <>
void run(const Context& context, const ScorerLoss& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
