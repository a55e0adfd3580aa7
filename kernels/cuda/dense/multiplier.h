// Who does the products of a dense projection.
#pragma once

#include "kernels/cuda/runtime/context.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::cuda {

/// All but the first are our tiles, on the CUDA cores or on the tensor cores.
enum class Multiplier { cublas, fp32, tf32, bf16 };

constexpr bool fits_tiles(Index rows, Index inputs, Index columns) {
  const std::int64_t weights = std::int64_t{inputs} * columns;
  return columns % 4 == 0 && rows <= kMaxDirectRows && weights <= kMaxDirectWeights &&
         rows * weights <= kMaxDirectProducts;
}

inline Multiplier multiplier_of(const CudaEngine& engine, Index rows, Index inputs, Index columns,
                                Precision precision) {
  const Execution& execution = engine.execution();
  const Tuning tuning = engine.tuning();
  if (!fits_tiles(rows, inputs, columns) || execution.projection == Projection::cublas)
    return Multiplier::cublas;
  if (precision == Precision::fp32 && !execution.tf32)
    return tuning.cublas_products ? Multiplier::cublas : Multiplier::fp32;
  if (!tuning.tensor_tiles) return Multiplier::cublas;
  return precision == Precision::fp32 ? Multiplier::tf32 : Multiplier::bf16;
}

inline Multiplier multiplier_of(const CudaEngine& engine, const ProjectDense& op) {
  return multiplier_of(engine, op.output.rows, op.inputs, op.output.columns(), op.precision);
}

inline Multiplier multiplier_of(const CudaEngine& engine, const ProjectDenseBackward& op) {
  return multiplier_of(engine, op.rows, op.inputs, op.columns, op.precision);
}

/// By cuBLAS. `rows` stands for the product's rows or, if the left operand is transposed, for its
/// depth. In budgeted_product.cu.
void multiply(const Context& context, const Multiply& op, RowCount rows);

}  // namespace cugat::cuda
