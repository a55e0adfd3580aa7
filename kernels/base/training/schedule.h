// A run's state, and the rules for stopping and for keeping an epoch. The state lives on the
// device, so that replaying one recorded epoch advances the run.
#pragma once

#include <cmath>
#include <cstdint>

#include "cugat/graph.h"
#include "cugat/history.h"
#include "kernels/base/runtime/dropout.h"

namespace cugat {

CUGAT_PORTABLE std::uint64_t dropout_seed(std::uint64_t seed, std::int32_t epoch) {
  return split_mix(split_mix(seed, 0), static_cast<std::uint64_t>(epoch));
}

/// The figure, other than the loss, by which an epoch is judged.
CUGAT_PORTABLE float score_of(Selection select, const EpochRecord& record) {
  if (select == Selection::lists) return 0.5F * (record.val_recall + record.val_ndcg);
  return select == Selection::roc_auc ? record.val_roc_auc : record.val_metric;
}

struct RunState {
  std::uint64_t seed = 0;
  std::uint64_t dropout_seed = 0;  ///< Of the step to come.
  std::int32_t epoch = 0;          ///< Epochs done.
  std::int32_t best_epoch = 0;     ///< The epoch whose parameters are kept.
  std::int32_t waited = 0;         ///< Epochs since the patience was last renewed.
  std::int32_t ties = 0;           ///< Ties with a best figure since one was last beaten.
  std::int32_t diverged = 0;       ///< Whether a loss was not finite.
  float best_loss = INFINITY;
  float best_score = -INFINITY;  ///< See score_of.
  float train_loss = 0.0F;       ///< Summed over this epoch's batches so far.
  float roc_auc = 0.0F;          ///< These three are this epoch's, if they are measured.
  float recall = 0.0F;
  float ndcg = 0.0F;
  std::int32_t step = 0;  ///< Steps done in this epoch, where one recorded step serves them all.

  CUGAT_PORTABLE void move_to(std::int32_t next_step) {
    step = next_step;
    const std::uint64_t of_epoch = cugat::dropout_seed(seed, epoch);
    dropout_seed = step == 0 ? of_epoch : split_mix(~of_epoch, static_cast<std::uint64_t>(step));
  }
};

struct Schedule {
  RunState* state = nullptr;
  EpochRecord* history = nullptr;  ///< [epochs]
  std::int32_t epochs = 0;
  std::int32_t patience = 0;
  std::int32_t batches = 1;
  Selection select = Selection::both;
  bool loss_after_perfect = false;
  std::int32_t warm_up = 0;

  /// Once this holds, an epoch changes nothing, so the host may look as seldom as it likes.
  CUGAT_PORTABLE bool stopped(const RunState& run) const {
    return run.epoch >= epochs || run.waited >= patience || run.diverged != 0;
  }

  CUGAT_PORTABLE void record_batch(std::int32_t batch, float loss) const {
    if (stopped(*state)) return;
    state->train_loss = (batch + state->step == 0 ? 0.0F : state->train_loss) + loss;
  }

  CUGAT_PORTABLE void end_epoch(float loss, float metric) const {
    RunState run = *state;
    if (stopped(run)) return;
    const EpochRecord record{run.train_loss / static_cast<float>(batches),
                             loss,
                             metric,
                             run.roc_auc,
                             run.recall,
                             run.ndcg};
    history[run.epoch] = record;
    run.diverged = fabsf(run.train_loss) < INFINITY && fabsf(loss) < INFINITY ? 0 : 1;
    advance(run, record);
    *state = run;
  }

  /// Counts one more epoch, and judges it by its record.
  CUGAT_PORTABLE void advance(RunState& run, const EpochRecord& record) const {
    ++run.epoch;
    run.move_to(0);
    if (run.epoch <= warm_up) {
      run.best_epoch = run.epoch;
      return;
    }
    const bool better_loss = record.val_loss < run.best_loss;
    const float score = score_of(select, record);
    const bool better_score = score > run.best_score;
    bool keep = select == Selection::loss ? better_loss : better_score;
    bool renew = keep;
    if (loss_after_perfect && score >= 1.0F && better_loss) keep = true;
    if (select == Selection::both) {
      // The authors count a tie as the best. Only so many ties in a row renew the patience, or a
      // model that always predicts the commonest class would never stop.
      const bool best_loss = record.val_loss <= run.best_loss;
      const bool best_metric = score >= run.best_score;
      run.ties = better_loss || better_score ? 0 : run.ties + (best_loss || best_metric ? 1 : 0);
      keep = best_loss && best_metric;
      renew = (best_loss || best_metric) && run.ties <= patience;
    }
    if (better_loss) run.best_loss = record.val_loss;
    if (better_score) run.best_score = score;
    if (keep) run.best_epoch = run.epoch;
    run.waited = renew ? 0 : run.waited + 1;
  }
};

}  // namespace cugat
