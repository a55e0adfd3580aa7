// The optimiser, over all parameters as one flat array.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/training/schedule.h"

namespace cugat {

/// Adam in TensorFlow's form, with the gradient of l2 * sum(w^2) / 2 added. Sizes, here and in
/// KeepBest, are multiples of 4.
struct Adam {
  std::int64_t size = 0;
  std::int64_t decayed = 0;  ///< The L2 term covers this many parameters from the start.
  float* parameters = nullptr;
  const float* gradients = nullptr;
  float* means = nullptr;
  float* squares = nullptr;
  float learning_rate = 0.0F;
  float l2 = 0.0F;
  Schedule schedule;
  std::int32_t batch = 0;
  float weight_decay = 0.0F;  ///< Decoupled: it shrinks the parameters, and is no gradient.
  /// Set if the step ran beside the validation of the epoch before. It then drew its masks from
  /// this state and left its loss there, as the run's own was being written.
  RunState* ahead = nullptr;
  float* averages = nullptr;  ///< Optional: a running mean of the parameters. See `average_rate`.

  /// For one thread to call. Takes over that loss, and sets up the next such step.
  CUGAT_PORTABLE void catch_up() const {
    if (ahead == nullptr) return;
    RunState& run = *schedule.state;
    run.train_loss = ahead->train_loss;
    ahead->dropout_seed = dropout_seed(run.seed, run.epoch + 1);
  }

  /// This step's number in the run, from 1.
  CUGAT_PORTABLE float number() const {
    const RunState& run = *schedule.state;
    return static_cast<float>(std::int64_t{run.epoch} * schedule.batches + run.step + batch + 1);
  }

  /// How far the averages move towards the parameters. They span about the last fifth of the run,
  /// however long it is, so they take out the noise of the steps as a falling rate would.
  CUGAT_PORTABLE float average_rate() const { return smaller(5.0F / number(), 1.0F); }

  /// The learning rate with both bias corrections. 1 - beta^t is taken as -expm1(t log beta), which
  /// keeps its precision in the first steps.
  CUGAT_PORTABLE float step_size() const {
    const float step = number();
    constexpr float kLogBeta1 = -0.10536051565782628F;    // log 0.9
    constexpr float kLogBeta2 = -0.0010005003335835344F;  // log 0.999
    return learning_rate * sqrtf(-expm1f(step * kLogBeta2)) / -expm1f(step * kLogBeta1);
  }

  /// `decay` is l2 or 0.
  CUGAT_PORTABLE void update(float& parameter, float& mean, float& square, float gradient,
                             float decay, float step) const {
    gradient += decay * parameter;
    mean += 0.1F * (gradient - mean);
    square += 0.001F * (gradient * gradient - square);
    parameter =
        parameter * (1.0F - learning_rate * weight_decay) - step * mean / (sqrtf(square) + 1e-8F);
  }
};

/// Copies the parameters if the epoch that just ended is the best one.
struct KeepBest {
  std::int64_t size = 0;
  const float* parameters = nullptr;
  float* best = nullptr;
  const RunState* state = nullptr;

  CUGAT_PORTABLE bool due() const { return state->best_epoch == state->epoch; }
};

}  // namespace cugat
