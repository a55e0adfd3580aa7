// The figures by which an epoch is judged, one validation node at a time.
#pragma once

#include "kernels/base/training/loss.h"

namespace cugat {

/// Accuracy and micro-F1 are both hits / (hits + misses), when a true positive counts as two hits.
/// For R^2, `misses` sums the weighted squared errors.
struct MetricTotals {
  double loss = 0.0;
  double hits = 0.0;
  double misses = 0.0;

  CUGAT_PORTABLE void merge(const MetricTotals& other) {
    loss += other.loss;
    hits += other.hits;
    misses += other.misses;
  }
  CUGAT_PORTABLE double hit_rate() const { return hits > 0.0 ? hits / (hits + misses) : 0.0; }
};

/// Takes the validation loss and metric, and ends the epoch with them.
struct Validate {
  static constexpr bool kUsesWorkspace = true;
  using Totals = MetricTotals;

  Scored scored;
  /// For regression: R^2 = perfect_r2 - the sum of error_weights[output] x squared error.
  const double* error_weights = nullptr;
  double perfect_r2 = 0.0;
  Schedule schedule;

  CUGAT_PORTABLE Index visits() const { return scored.nodes; }

  CUGAT_PORTABLE MetricTotals visit(Index node) const {
    return scored.task == Task::classes ? one_class(node) : each_output(node);
  }

  CUGAT_PORTABLE void finish(const MetricTotals& totals) const {
    const bool r2 = scored.task == Task::regression;
    schedule.end_epoch(scored.mean(totals.loss),
                       static_cast<float>(r2 ? perfect_r2 - totals.misses : totals.hit_rate()));
  }

 private:
  CUGAT_PORTABLE MetricTotals one_class(Index node) const {
    const float* logits = scored.logits_of(node);
    const Index predicted = predicted_class(logits, scored.outputs);
    const float highest = logits[predicted];
    float sum = 0.0F;
    for (Index output = 0; output < scored.outputs; ++output) sum += expf(logits[output] - highest);
    const Index label = scored.labels[node];
    const double hit = predicted == label ? 1.0 : 0.0;
    return {logf(sum) + (highest - logits[label]), hit, 1.0 - hit};
  }

  CUGAT_PORTABLE MetricTotals each_output(Index node) const {
    const float* logits = scored.logits_of(node);
    MetricTotals totals;
    for (Index output = 0; output < scored.outputs; ++output) {
      const float value = logits[output];
      const float target = scored.target(node, output);
      if (is_missing_value(target)) continue;
      totals.loss += OutputLoss(scored, output, value, target).loss;
      if (scored.task == Task::regression) {
        totals.misses += error_weights[output] * (value - target) * (value - target);
      } else {
        totals.hits += value > 0.0F && target > 0.5F ? 2.0 : 0.0;
        totals.misses += (value > 0.0F) != (target > 0.5F) ? 1.0 : 0.0;
      }
    }
    return totals;
  }
};

/// The chance that a node of class 1 scores above one of class 0, with a tie counted as half. A
/// back end writes each node's `key`, sorts the keys, and sums the visits of CountWins. Both
/// classes must occur.
struct RocAuc {
  static constexpr bool kUsesWorkspace = true;

  Scored scored;
  Index negatives = 0;  ///< The nodes of class 0.
  float* result = nullptr;

  /// Never NaN, which no sort can place. The loss reports a run that has diverged.
  CUGAT_PORTABLE float score(Index node) const {
    const float* logits = scored.logits_of(node);
    const float difference = logits[1] - logits[0];
    return is_missing_value(difference) ? 0.0F : difference;
  }
  /// Sorted, these begin with the scores of the negatives.
  CUGAT_PORTABLE float key(Index node) const {
    return scored.labels[node] == 0 ? score(node) : INFINITY;
  }
};

struct CountWins {
  using Totals = Sum;

  RocAuc op;
  const float* sorted_keys;

  CUGAT_PORTABLE Index visits() const { return op.scored.nodes; }

  /// Twice the node's wins, so that the sum is of whole numbers and exact in any order.
  CUGAT_PORTABLE Sum visit(Index node) const {
    if (op.scored.labels[node] == 0) return {};
    const float score = op.score(node);
    return {static_cast<double>(below(score, false)) + below(score, true)};
  }

  CUGAT_PORTABLE void finish(const Sum& wins) const {
    *op.result = static_cast<float>(share(wins));
  }
  CUGAT_PORTABLE double share(const Sum& wins) const {
    return wins.value / 2 / op.negatives / (op.scored.nodes - op.negatives);
  }

 private:
  CUGAT_PORTABLE Index below(float score, bool or_equal) const {
    Index low = 0;
    for (Index high = op.negatives; low < high;) {
      const Index middle = low + (high - low) / 2;
      const float key = sorted_keys[middle];
      if (key < score || (or_equal && key == score)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace cugat
