#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const HideRows& op) {
  map_rows(context, op.rows, 1, op.columns, [=]<int N>(const Strip<N>& strip, Index row) {
    strip.store(op.output, row, op.shows(row) ? strip.load(op.input, row) : Block<N>{});
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
