// A layer's epilogue as a launch of its own, for the staged kernels and for the dropout of dense
// input features. A thread takes four elements.
#include "kernels/cuda/epilogue.cuh"
#include "kernels/cuda/launch.cuh"

namespace cugat::cuda {
namespace {

template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads) activate_kernel(const Op op) {
  const std::int64_t offset = element_index() * 4;
  if (offset >= std::int64_t{op.rows} * op.columns) return;
  const auto row = static_cast<Index>(offset / op.columns);
  const auto column = static_cast<Index>(offset % op.columns);
  if constexpr (std::is_same_v<Op, Activate>) {
    apply_epilogue<Float4>(op.epilogue, row, column, offset, Float4::load(op.input, offset));
  } else {
    undo_epilogue<Float4>(op.epilogue, row, column, offset);
  }
}

}  // namespace

template <>
void run(const Context& context, const Activate& op) {
  launch_elements(activate_kernel<Activate>, std::int64_t{op.rows} * op.columns / 4, context, op);
}

template <>
void run(const Context& context, const ActivateBackward& op) {
  launch_elements(activate_kernel<ActivateBackward>, std::int64_t{op.rows} * op.columns / 4,
                  context, op);
}

}  // namespace cugat::cuda
