// Bias, residual, activation and dropout on one lane's pack, forward and backward.
#pragma once

#include "kernels/base/graph_ops.h"
#include "kernels/cuda/pack.cuh"

namespace cugat::cuda {

/// `offset` is that of (row, column).
template <int N>
__device__ __forceinline__ void apply_epilogue(const Epilogue& epilogue, Index row, Index column,
                                               std::int64_t offset, Pack<N> pack) {
  using Floats = Access<float, N>;
  if (epilogue.bias != nullptr) pack.add(Floats::load(epilogue.bias, column));
  if (epilogue.residual != nullptr) pack.add(Floats::load(epilogue.residual, offset));
  if (epilogue.activation != Activation::none) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (pack[i] < 0.0F) pack[i] = epilogue.activation == Activation::elu ? expm1f(pack[i]) : 0.0F;
    }
  }
  Floats::store(epilogue.activated, offset,
                pack.dropped(DropoutMask(epilogue.dropout), row, column));
}

/// Turns the gradient in place into that of the layer's output, and returns it. Where dropout kept
/// an element, undoing its scale gives back the activation's result; elsewhere none is needed.
template <int N>
__device__ __forceinline__ Pack<N> undo_epilogue(const Epilogue& epilogue, Index row, Index column,
                                                 std::int64_t offset) {
  using Floats = Access<float, N>;
  const Pack<N> result = Floats::load(epilogue.activated, offset) * (1.0F - epilogue.dropout.rate);
  Pack<N> gradient =
      Floats::load(epilogue.gradient, offset).dropped(DropoutMask(epilogue.dropout), row, column);
#pragma unroll
  for (int i = 0; i < N; ++i) gradient[i] *= activation_slope(epilogue.activation, result[i]);
  Floats::store(epilogue.gradient, offset, gradient);
  return gradient;
}

}  // namespace cugat::cuda
