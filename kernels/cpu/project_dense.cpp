#include "kernels/cpu/multiply.h"
#include "kernels/cpu/scores.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const ProjectDense& op) {
  if (op.side.rows > 0) run(context, side_product(op));
  const Multiply product = forward_product(op);
  if (op.output.is_plain()) return run(context, product);
  // Each task scores its rows while they are in the first cache.
  for_each_range(context, product.rows, product_grain(product), [&](Index begin, Index end) {
    multiply_rows(product, begin, end);
    const ScoreRow score{op.output};
    for_each_wide_strip(op.output.heads, op.output.width, [&](const auto& strip) CUGAT_INLINED {
      for (Index row = begin; row < end; ++row) score(strip, row, strip.load(product.product, row));
    });
  });
}

template <>
std::size_t workspace_bytes(const ProjectDenseBackward& op) {
  const auto of = [](const ProjectDenseBackward& part) {
    return larger(workspace_bytes(weight_product(part)), workspace_bytes(input_product(part)));
  };
  return larger(of(op), op.side.rows > 0 ? of(side_backward(op)) : 0);
}

template <>
void run(const Context& context, const ProjectDenseBackward& op) {
  for_each_product(op, [&](const Multiply& product) { run(context, product); });
}

}  // namespace cugat::cpu::CUGAT_ISA
