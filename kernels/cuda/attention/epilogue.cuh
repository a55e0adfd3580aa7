// Bias, residual, activation and dropout on one lane's pack, forward and backward.
#pragma once

#include <concepts>

#include "kernels/base/attention/graph_ops.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {

/// An epilogue's arrays are fp32, and a lane moves whole 16-byte words of them. Kernels for any
/// other Access are compiled without one, so their launchers call require_no_epilogue.
template <class Io>
concept TakesEpilogue = (Io::kElements > 1);
/// The gradient is turned in place, so it must be fp32 too.
template <class Io>
concept UndoesEpilogue = std::same_as<Io, Float4>;

inline void require_no_epilogue(const Epilogue& epilogue) {
  if (epilogue.activated == nullptr) return;
  fail("an epilogue needs 16-byte aligned rows of whole 16-byte words, and fp32 for its gradient");
}

/// `offset` is that of (row, column).
template <int N>
__device__ __forceinline__ void apply_epilogue(const Epilogue& epilogue, Index row, Index column,
                                               std::int64_t offset, Pack<N> pack,
                                               bool streaming = false) {
  if (epilogue.bias != nullptr) pack.add(load_floats<N>(epilogue.bias, column));
  if (epilogue.residual != nullptr) pack.add(load_floats<N>(epilogue.residual, offset));
  if (epilogue.activation != Activation::none) {
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (pack[i] < 0.0F) pack[i] = epilogue.activation == Activation::elu ? expm1f(pack[i]) : 0.0F;
    }
  }
  store_floats(epilogue.activated, offset, pack.dropped(DropoutMask(epilogue.dropout), row, column),
               streaming);
}

/// Turns the gradient in place into that of the layer's output, and returns it. Where dropout kept
/// an element, undoing its scale gives back the activation's result; elsewhere none is needed.
__device__ __forceinline__ Pack<4> undo_epilogue(const Epilogue& epilogue, Index row, Index column,
                                                 std::int64_t offset) {
  const Pack<4> result = Float4::load(epilogue.activated, offset) * (1.0F - epilogue.dropout.rate);
  Pack<4> gradient =
      Float4::load(epilogue.gradient, offset).dropped(DropoutMask(epilogue.dropout), row, column);
#pragma unroll
  for (int i = 0; i < 4; ++i) gradient[i] *= activation_slope(epilogue.activation, result[i]);
  Float4::store(epilogue.gradient, offset, gradient);
  return gradient;
}

/// The gradient of a layer's output, through its epilogue if it has one.
template <class Io>
__device__ __forceinline__ Pack<Io::kElements> load_gradient(const Epilogue& epilogue,
                                                             const void* grad_output, Index row,
                                                             Index column, std::int64_t offset) {
  if constexpr (UndoesEpilogue<Io>) {
    if (epilogue.activated != nullptr) return undo_epilogue(epilogue, row, column, offset);
  }
  return Io::load(grad_output, offset);
}

}  // namespace cugat::cuda
