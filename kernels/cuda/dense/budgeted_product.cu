// A product over rows that only the device has counted. cuBLAS does those of the budget. The few
// batches that have more rows leave them to a simple kernel, which for the others does nothing.
#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/dense/multiplier.h"
#include "kernels/cuda/runtime/kernel.cuh"

namespace cugat::cuda {
namespace {

/// A thread takes an element of the product at a time.
struct MultiplyPastBudget {
  static constexpr bool kServesMany = false;

  Grid grid;
  Multiply op;
  RowCount rows;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Index end = rows.computed();
    if (end == rows.budget) return;
    const bool deep = op.transpose_left;
    const std::int64_t first = deep ? 0 : std::int64_t{rows.budget} * op.columns;
    const std::int64_t last = std::int64_t{deep ? op.rows : end} * op.columns;
    for (std::int64_t at = first + element_index(block); at < last;
         at += std::int64_t{grid.blocks} * blockDim.x) {
      const std::int64_t row = at / op.columns, column = at % op.columns;
      float sum = 0.0F;
#pragma unroll 8
      for (std::int64_t k = deep ? rows.budget : 0; k < (deep ? end : op.depth); ++k) {
        sum = fmaf(op.left[deep ? k * op.rows + row : row * op.depth + k],
                   op.right[op.transpose_right ? column * op.depth + k : k * op.columns + column],
                   sum);
      }
      op.product[at] = deep || op.accumulate ? op.product[at] + sum : sum;
    }
  }
};

}  // namespace

void multiply(const Context& context, const Multiply& op, RowCount rows) {
  if (rows.budget == 0) fail("a product by cuBLAS needs a budget of rows");
  Multiply within = op;
  (op.transpose_left ? within.depth : within.rows) = rows.budget;
  context.submit([engine = context.engine, within] { engine->multiply(within); });
  if (rows.budget == rows.capacity) return;
  const std::int64_t elements =
      std::int64_t{op.transpose_left ? op.rows : op.rows - rows.budget} * op.columns;
  const Grid grid =
      Grid::of(std::min<std::int64_t>(elements, std::int64_t{kMaxSummingBlocks} * kMaxBlockThreads),
               kMaxBlockThreads);
  launch(context, MultiplyPastBudget{grid, op, rows});
}

/// The engine holds cuBLAS's workspace.
template <>
std::size_t workspace_bytes(const Multiply& /*op*/) {
  return 0;
}

template <>
void run(const Context& context, const Multiply& op) {
  multiply(context, op, op.transpose_left ? op.depth : op.rows);
}

}  // namespace cugat::cuda
