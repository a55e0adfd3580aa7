// Grouped products, by the tiles of the dense product.
#include "kernels/cpu/dense/multiply.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const GroupedProduct& op) {
  return op.scratch_floats * sizeof(float);
}

template <>
void run(const Context& context, const GroupedProduct& op) {
  auto* turned = reinterpret_cast<float*>(context.workspace);
  for_each_range(
      context, op.scratch_floats > 0 ? op.term_count : 0, 4, [&](Index begin, Index end) {
        for (Index index = begin; index < end; ++index) {
          const ProductTerm& term = op.terms[index];
          if (!term.transposed()) continue;
          const Multiply weight{
              .columns = term.columns, .depth = term.depth, .right = op.weights + term.weight};
          untranspose_right(weight, {0, term.depth}, turned + term.scratch);
        }
      });
  for_each_range(context, op.tiles, 4, [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      const ProductGroup& group = op.group_of(tile);
      const Index first = (tile - group.first_tile) * GroupedProduct::kTileRows;
      const Range rows = Range{first, first + GroupedProduct::kTileRows}.below(group.rows);
      for (Index index = group.first_term; index < group.end_term; ++index) {
        const ProductTerm& term = op.terms[index];
        Lookahead none;
        multiply_tile(
            {.rows = group.rows,
             .columns = group.columns,
             .depth = term.depth,
             .left = op.arrays.at(term.input),
             .right = term.transposed() ? turned + term.scratch : op.weights + term.weight,
             .product = op.arrays.at(group.output),
             .accumulate = index > group.first_term},
            rows, {0, term.depth}, none);
      }
    }
  });
}

template <>
std::size_t workspace_bytes(const GroupedWeightGradient& op) {
  return op.partial_floats * sizeof(float);
}

template <>
void run(const Context& context, const GroupedWeightGradient& op) {
  auto* partials = reinterpret_cast<float*>(context.workspace);
  for_each_task(context, op.slab_count, [&](Index index) {
    const GradientSlab& slab = op.slabs[index];
    Lookahead none;
    multiply_tile({.rows = slab.height,
                   .columns = slab.width,
                   .depth = slab.rows,
                   .left = op.arrays.at(slab.left),
                   .right = op.arrays.at(slab.right),
                   .product = partials + slab.partial,
                   .transpose_left = true},
                  {0, slab.height}, {0, slab.rows}, none);
  });
  // FinishGradients, with its loops the other way round so that they are vectorised.
  for_each_task(context, op.total.count, [&](Index index) {
    const GradientSum sum = op.total.sums[index];
    float* __restrict__ total = op.total.gradients + sum.weight;
    for (Index at = 0; at < sum.size; ++at) total[at] = 0.0F;
    for (std::int64_t slab = 0; slab < sum.slabs; ++slab) {
      const float* __restrict__ partial = partials + sum.partials + slab * sum.size;
      for (Index at = 0; at < sum.size; ++at) total[at] += partial[at];
    }
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
