// From the slots of relations to rows, and back: see kernels/base/tables/slots.h. A thread takes
// four elements of a row, and keeps their sum in registers.
#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/runtime/kernel.cuh"

namespace cugat::cuda {
namespace {

template <class Op>
struct SlotPack {
  static constexpr bool kServesMany = false;

  Op op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    const auto row = static_cast<Index>(offset / op.columns);
    const auto column = static_cast<Index>(offset % op.columns);
    const auto at = [&](std::int64_t slot) { return slot * op.columns + column; };
    if constexpr (std::is_same_v<Op, SumSlots>) {
      Pack<4> sum = Float4::load(op.epilogue.activated, offset);
      op.slots.for_each_slot(row,
                             [&](Index slot) { sum.add(Float4::load(op.gathered, at(slot))); });
      apply_epilogue(op.epilogue, row, column, offset, sum);
    } else {
      const Pack<4> gradient = undo_epilogue(op.epilogue, row, column, offset);
      op.slots.for_each_slot(
          row, [&](Index slot) { Float4::store(op.grad_gathered, at(slot), gradient); });
    }
  }
};

}  // namespace

template <>
void run(const Context& context, const SumSlots& op) {
  launch_packs(context, op.rows, op.columns, SlotPack<SumSlots>{op});
}

template <>
void run(const Context& context, const SumSlotsBackward& op) {
  launch_packs(context, op.rows, op.columns, SlotPack<SumSlotsBackward>{op});
}

}  // namespace cugat::cuda
