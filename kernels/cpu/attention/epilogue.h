// Bias, residual, activation and dropout on one strip, forward and backward.
#pragma once

#include "kernels/base/attention/graph_ops.h"
#include "kernels/cpu/runtime/strip.h"

namespace cugat::cpu::CUGAT_ISA {

template <class S>
CUGAT_PORTABLE void apply_epilogue(const Epilogue& epilogue, const DropoutMask& mask,
                                   const S& strip, Index row, ValuesOf<S> block) {
  if (epilogue.bias != nullptr) block += strip.load(epilogue.bias);
  if (epilogue.residual != nullptr) block += strip.load(epilogue.residual, row);
  if (epilogue.activation == Activation::elu) {
    block = ValuesOf<S>::of([&](int i) { return block[i] < 0.0F ? expm1(block[i]) : block[i]; });
  } else if (epilogue.activation == Activation::relu) {
    block = ValuesOf<S>::of([&](int i) { return block[i] < 0.0F ? Floats{} : block[i]; });
  }
  strip.store(epilogue.activated, row, strip.dropped(block, mask, row));
}

/// Turns the gradient in place into that of the layer's output, and returns it.
template <class S>
CUGAT_PORTABLE ValuesOf<S> undo_epilogue(const Epilogue& epilogue, const DropoutMask& mask,
                                         const S& strip, Index row) {
  ValuesOf<S> gradient = strip.load(epilogue.gradient, row);
  const ValuesOf<S> result = strip.load(epilogue.activated, row);
  if (epilogue.activation == Activation::relu) {  // What is above zero was kept, so none is drawn.
    gradient = ValuesOf<S>::of([&](int i) {
      return gradient[i] * (result[i] > 0.0F ? Floats{} + mask.scale() : Floats{});
    });
  } else {
    gradient =
        strip.dropped(gradient, mask, row) * ValuesOf<S>::of([&](int i) {
          return activation_slope(epilogue.activation, result[i] * (1.0F - epilogue.dropout.rate));
        });
  }
  strip.store(epilogue.gradient, row, gradient);
  return gradient;
}

}  // namespace cugat::cpu::CUGAT_ISA
