#include "kernels/cpu/scores.h"

namespace cugat::cpu::CUGAT_ISA {

void run(const Context& context, const ProjectDense& op) {
  run(context, forward_product(op));
  map_rows(context, op.output.rows, op.output.heads, op.output.width,
           [score = ScoreRow{op.output}](const auto& strip, Index row) {
             score(strip, row, strip.load(score.output.projected, row));
           });
}

void run(const Context& context, const ProjectDenseBackward& op) {
  run(context, weight_product(op));
  if (op.grad_input != nullptr) run(context, input_product(op));
}

}  // namespace cugat::cpu::CUGAT_ISA
