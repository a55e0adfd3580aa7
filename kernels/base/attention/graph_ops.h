// The operations over a graph's edges, as a back end receives them.
#pragma once

#include <cmath>

#include "cugat/ops.h"
#include "kernels/base/graph/plan.h"
#include "kernels/base/runtime/dropout.h"

namespace cugat {

/// An operation, with the graph that it walks.
template <class Args>
struct OnGraph {
  static constexpr bool kUsesWorkspace = requires { requires Args::kUsesWorkspace; };

  GraphView graph;
  Args args;
};
template <class Args>
OnGraph(GraphView, Args) -> OnGraph<Args>;

enum class Activation { none, elu, relu };

/// What a model does to a layer's aggregated output, in fp32:
///   activated = dropout(activation(output + bias + residual))
/// The dropout is that of the next layer's input.
struct Epilogue {
  float* activated = nullptr;       ///< [targets, heads * width]; null for no epilogue.
  const float* bias = nullptr;      ///< [heads * width]
  const float* residual = nullptr;  ///< [targets, heads * width], optional.
  Activation activation = Activation::none;
  Dropout dropout;
  /// Backward: the gradient of `activated` on entry, and of the output on return.
  float* gradient = nullptr;
};

/// An epilogue needs arrays that are 16-byte aligned, and a width that fills whole 16-byte words.
/// With one, `output` may be null, unless a backward pass in fp32 is to come.
struct Attend {
  AttentionForward args;
  Epilogue epilogue;
};

/// With an epilogue, the precision must be fp32 and `grad_output` must be Epilogue::gradient.
struct AttendBackward {
  AttentionBackward args;
  Epilogue epilogue;
};

CUGAT_PORTABLE Shape shape_of(const Attend& op) { return op.args.shape; }
CUGAT_PORTABLE Shape shape_of(const AttendBackward& op) { return op.args.forward.shape; }
CUGAT_PORTABLE Shape shape_of(const EdgeLogitsForward& op) { return {op.heads}; }
CUGAT_PORTABLE Shape shape_of(const EdgeLogitsBackward& op) { return {op.heads}; }
CUGAT_PORTABLE Shape shape_of(const SoftmaxForward& op) { return {op.heads}; }
CUGAT_PORTABLE Shape shape_of(const SoftmaxBackward& op) { return {op.heads}; }
CUGAT_PORTABLE Shape shape_of(const AggregateForward& op) { return op.shape; }
CUGAT_PORTABLE Shape shape_of(const AggregateBackward& op) { return op.forward.shape; }

/// Where a running maximum starts. It is finite, because -inf minus -inf is NaN.
inline constexpr float kLowestLogit = -3.402823466e38F;

/// LeakyReLU's derivative, which is also the factor that it applies. `Real` may be a SIMD vector.
template <class Real>
CUGAT_PORTABLE Real leaky_slope(Real score, float negative_slope) {
  return score > 0.0F ? Real{} + 1.0F : Real{} + negative_slope;
}

/// An activation's derivative, from its result.
template <class Real>
CUGAT_PORTABLE Real activation_slope(Activation activation, Real result) {
  const Real one = Real{} + 1.0F;
  if (activation == Activation::none) return one;
  return result > 0.0F ? one : activation == Activation::elu ? result + 1.0F : Real{};
}

}  // namespace cugat
