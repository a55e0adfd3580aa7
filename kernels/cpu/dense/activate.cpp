// A layer's epilogue as an operation of its own.
#include "kernels/cpu/attention/epilogue.h"
#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const Activate& op) {
  const DropoutMask mask(op.epilogue.dropout);
  map_rows<Strips::wide>(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    apply_epilogue(op.epilogue, mask, strip, row, strip.load(op.input, row));
  });
}

template <>
void run(const Context& context, const ActivateBackward& op) {
  const DropoutMask mask(op.epilogue.dropout);
  map_rows<Strips::wide>(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    undo_epilogue(op.epilogue, mask, strip, row);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
