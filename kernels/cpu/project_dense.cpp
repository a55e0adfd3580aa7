#include "kernels/cpu/multiply.h"
#include "kernels/cpu/scores.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const ProjectDense& op) {
  run(context, forward_product(op));
  if (op.output.is_plain()) return;
  map_rows<Strips::wide>(context, op.output.rows, op.output.heads, op.output.width,
                         [score = ScoreRow{op.output}](const auto& strip, Index row) {
                           score(strip, row, strip.load(score.output.projected, row));
                         });
}

template <>
std::size_t workspace_bytes(const ProjectDenseBackward& op) {
  return larger(workspace_bytes(weight_product(op)),
                op.grad_input != nullptr ? workspace_bytes(input_product(op)) : 0);
}

template <>
void run(const Context& context, const ProjectDenseBackward& op) {
  run(context, weight_product(op));
  if (op.grad_input != nullptr) run(context, input_product(op));
}

}  // namespace cugat::cpu::CUGAT_ISA
