// The online softmax (Milakov and Gimelshein, 2018): a running maximum, and a sum of exponentials
// taken relative to it.
#pragma once

#include "kernels/base/attention/graph_ops.h"
#include "kernels/cuda/runtime/platform.cuh"

namespace cugat::cuda {

/// What to multiply the sums so far and the newcomer by, so that they share a maximum.
struct Rescale {
  float kept;
  float added;
};

struct SoftmaxState {
  float highest = kLowestLogit;
  float sum = 0.0F;

  /// Lifts the maximum to at least `logit`. Returns the factor by which that shrinks every sum.
  __device__ __forceinline__ float raise(float logit) {
    const float raised = fmaxf(highest, logit);
    const float factor = __expf(highest - raised);
    highest = raised;
    sum *= factor;
    return factor;
  }

  /// Takes in `count` times exp(logit). One of the two factors is always 1, so one exp serves.
  __device__ __forceinline__ Rescale add(float logit, float count = 1.0F) {
    const bool rises = logit > highest;
    const float ratio = __expf(-fabsf(logit - highest));
    const Rescale factors{rises ? ratio : 1.0F, rises ? 1.0F : ratio};
    highest = rises ? logit : highest;
    sum = fmaf(sum, factors.kept, count * factors.added);
    return factors;
  }

  __device__ __forceinline__ Rescale merge(const SoftmaxState& other) {
    return add(other.highest, other.sum);
  }

  /// 1 / sum, or 0 for a row without edges.
  __device__ __forceinline__ float normalizer() const { return sum == 0.0F ? 0.0F : 1.0F / sum; }
};

}  // namespace cugat::cuda
