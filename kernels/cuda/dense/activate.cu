// A layer's epilogue as a launch of its own, for the staged kernels and for the dropout of dense
// input features. A thread takes four elements.
#include "kernels/cuda/attention/epilogue.cuh"
#include "kernels/cuda/runtime/kernel.cuh"

namespace cugat::cuda {
namespace {

template <class Op>
struct ActivatePack {
  Op op;

  __device__ __forceinline__ void operator()(std::int64_t offset) const {
    const auto row = static_cast<Index>(offset / op.columns);
    const auto column = static_cast<Index>(offset % op.columns);
    if constexpr (std::is_same_v<Op, Activate>) {
      apply_epilogue(op.epilogue, row, column, offset, Float4::load(op.input, offset));
    } else {
      undo_epilogue(op.epilogue, row, column, offset);
    }
  }
};

}  // namespace

template <>
void run(const Context& context, const Activate& op) {
  launch_packs(context, op.rows, op.columns, ActivatePack<Activate>{op});
}

template <>
void run(const Context& context, const ActivateBackward& op) {
  launch_packs(context, op.rows, op.columns, ActivatePack<ActivateBackward>{op});
}

}  // namespace cugat::cuda
