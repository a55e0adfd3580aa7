// A run's state and the early-stop rule. The state lives on the device, so that replaying one
// recorded epoch advances the run.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/dropout.h"

namespace cugat {

struct RunState {
  std::uint64_t seed = 0;
  std::uint64_t dropout_seed = 0;  ///< Of the epoch to come.
  std::int32_t epoch = 0;          ///< Epochs done.
  std::int32_t best_epoch = 0;     ///< The epoch whose parameters are kept.
  std::int32_t waited = 0;         ///< Epochs since the validation loss or metric was at its best.
  std::int32_t diverged = 0;       ///< Whether a loss was not finite.
  float best_loss = INFINITY;
  float best_metric = -INFINITY;
  float train_loss = 0.0F;  ///< Summed over this epoch's batches so far.
  float unused = 0.0F;      ///< Leaves no padding to copy.
};

CUGAT_PORTABLE std::uint64_t dropout_seed(std::uint64_t seed, std::int32_t epoch) {
  return split_mix(split_mix(seed, 0), static_cast<std::uint64_t>(epoch));
}

struct Schedule {
  static constexpr int kRecordFloats = 3;  ///< Training loss, validation loss, validation metric.

  RunState* state = nullptr;
  float* history = nullptr;  ///< [epochs, kRecordFloats]
  std::int32_t epochs = 0;
  std::int32_t patience = 0;
  std::int32_t batches = 1;

  /// Once this holds, an epoch changes nothing, so the host may look as seldom as it likes.
  CUGAT_PORTABLE bool stopped(const RunState& run) const {
    return run.epoch >= epochs || run.waited >= patience || run.diverged != 0;
  }

  CUGAT_PORTABLE void record_batch(std::int32_t batch, float loss) const {
    if (stopped(*state)) return;
    state->train_loss = (batch == 0 ? 0.0F : state->train_loss) + loss;
  }

  /// Either criterion at its best renews the patience; both together keep the parameters.
  CUGAT_PORTABLE void end_epoch(float loss, float metric) const {
    RunState run = *state;
    if (stopped(run)) return;
    float* record = history + std::int64_t{run.epoch} * kRecordFloats;
    record[0] = run.train_loss / static_cast<float>(batches);
    record[1] = loss;
    record[2] = metric;
    ++run.epoch;
    run.dropout_seed = dropout_seed(run.seed, run.epoch);
    run.diverged = fabsf(run.train_loss) < INFINITY && fabsf(loss) < INFINITY ? 0 : 1;

    const bool best_loss = loss <= run.best_loss;
    const bool best_metric = metric >= run.best_metric;
    if (best_loss) run.best_loss = loss;
    if (best_metric) run.best_metric = metric;
    if (best_loss && best_metric) run.best_epoch = run.epoch;
    run.waited = best_loss || best_metric ? 0 : run.waited + 1;
    *state = run;
  }
};

}  // namespace cugat
