#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const HideRows& op) {
  const DropoutMask mask(op.dropout);
  map_rows(context, op.rows, 1, op.columns, [=]<int N>(const Strip<N>& strip, Index row) {
    const bool shown = mask.factor(row, 0) != 0.0F;
    strip.store(op.output, row, shown ? strip.load(op.input, row) : Block<N>{});
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
