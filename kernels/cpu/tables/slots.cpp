// From the slots of relations to rows, and back: see kernels/base/tables/slots.h.
#include "kernels/cpu/attention/epilogue.h"
#include "kernels/cpu/attention/rows.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
void run(const Context& context, const SumSlots& op) {
  const DropoutMask mask(op.epilogue.dropout);
  map_rows<Strips::wide>(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    auto sum = strip.load(op.epilogue.activated, row);
    op.slots.for_each_slot(row,
                           [&](Index slot) CUGAT_INLINED { sum += strip.load(op.gathered, slot); });
    apply_epilogue(op.epilogue, mask, strip, row, sum);
  });
}

template <>
void run(const Context& context, const SumSlotsBackward& op) {
  const DropoutMask mask(op.epilogue.dropout);
  map_rows<Strips::wide>(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    const auto gradient = undo_epilogue(op.epilogue, mask, strip, row);
    op.slots.for_each_slot(
        row, [&](Index slot) CUGAT_INLINED { strip.store(op.grad_gathered, slot, gradient); });
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
