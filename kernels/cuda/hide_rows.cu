// Zeroes a random share of a matrix's rows. A thread takes four elements.
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/pack.cuh"

namespace cugat::cuda {
namespace {

__global__ void __launch_bounds__(kMaxBlockThreads) hide_rows_kernel(const HideRows op) {
  const std::int64_t offset = element_index() * 4;
  if (offset >= std::int64_t{op.rows} * op.columns) return;
  const bool shown =
      DropoutMask(op.dropout).factor(static_cast<Index>(offset / op.columns), 0) != 0.0F;
  Float4::store(op.output, offset, shown ? Float4::load(op.input, offset) : Pack<4>{});
}

}  // namespace

template <>
void run(const Context& context, const HideRows& op) {
  launch_elements(hide_rows_kernel, std::int64_t{op.rows} * op.columns / 4, context, op);
}

}  // namespace cugat::cuda
