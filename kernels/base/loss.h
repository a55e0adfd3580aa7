// The losses and metrics, one node at a time.
#pragma once

#include <cmath>
#include <cstdint>

#include "cugat/dataset.h"
#include "kernels/base/schedule.h"

namespace cugat {

/// Sums over nodes. Accuracy and micro-F1 are both hits / (hits + misses), when a true positive
/// counts as two hits.
struct LossTotals {
  double loss = 0.0;
  double hits = 0.0;
  double misses = 0.0;

  CUGAT_PORTABLE void merge(const LossTotals& other) {
    loss += other.loss;
    hits += other.hits;
    misses += other.misses;
  }
};

/// The mean loss over some nodes, whose logits are the mean of the last layer's heads.
struct Loss {
  static constexpr bool kUsesWorkspace = true;

  Task task = Task::classes;
  Index nodes = 0;
  Index outputs = 0;
  Index heads = 1;
  Index width = 0;                     ///< `outputs`, with padding.
  const float* head_logits = nullptr;  ///< [rows, heads, width]
  const Index* rows = nullptr;         ///< [nodes]; null if they are the first rows.
  const Index* labels = nullptr;       ///< [nodes], for Task::classes.
  const float* targets = nullptr;      ///< [nodes, outputs], for the other tasks.
  double target_variance = 0.0;        ///< For R^2.
  /// Training: [gradient_rows, heads, width], zero past the first `nodes` rows, which are the
  /// scored ones. Null in validation, which ends the epoch.
  float* gradient = nullptr;
  Index gradient_rows = 0;
  Schedule schedule;
  Index batch = 0;

  /// How many times `visit` is to be called.
  CUGAT_PORTABLE Index visits() const { return gradient != nullptr ? gradient_rows : nodes; }

  CUGAT_PORTABLE LossTotals visit(Index node) const {
    if (gradient != nullptr) {
      for (Index output = node < nodes ? outputs : 0; output < width; ++output) {
        set_gradient(node, output, 0.0F);
      }
    }
    if (node >= nodes) return {};
    return task == Task::classes ? cross_entropy(node) : elementwise(node);
  }

  /// 0 if there are no nodes.
  CUGAT_PORTABLE double mean(const LossTotals& totals) const {
    return nodes > 0 ? totals.loss / terms() : 0.0;
  }

  CUGAT_PORTABLE double metric(const LossTotals& totals) const {
    if (task == Task::regression) {
      return nodes > 0 && target_variance > 0.0 ? 1.0 - mean(totals) / target_variance : 0.0;
    }
    return totals.hits > 0.0 ? totals.hits / (totals.hits + totals.misses) : 0.0;
  }

  /// For one thread to call, with the sum of every visit.
  CUGAT_PORTABLE void finish(const LossTotals& totals) const {
    const auto loss = static_cast<float>(mean(totals));
    if (gradient != nullptr) {
      schedule.record_batch(batch, loss);
    } else {
      schedule.end_epoch(loss, static_cast<float>(metric(totals)));
    }
  }

 private:
  CUGAT_PORTABLE double terms() const {
    return static_cast<double>(nodes) * (task == Task::classes ? 1 : outputs);
  }

  CUGAT_PORTABLE float logit(Index node, Index output) const {
    const float* first = head_logits + std::int64_t{rows ? rows[node] : node} * heads * width;
    if (heads == 1) return first[output];
    float sum = 0.0F;
    for (Index head = 0; head < heads; ++head) sum += first[head * width + output];
    return sum / static_cast<float>(heads);
  }

  CUGAT_PORTABLE float gradient_scale() const { return 1.0F / static_cast<float>(terms() * heads); }

  CUGAT_PORTABLE void set_gradient(Index node, Index output, float value) const {
    float* first = gradient + std::int64_t{node} * heads * width;
    for (Index head = 0; head < heads; ++head) first[head * width + output] = value;
  }

  CUGAT_PORTABLE LossTotals cross_entropy(Index node) const {
    Index predicted = 0;
    float highest = logit(node, 0);
    for (Index output = 1; output < outputs; ++output) {
      const float value = logit(node, output);
      predicted = value > highest ? output : predicted;
      highest = value > highest ? value : highest;
    }
    float sum = 0.0F;
    for (Index output = 0; output < outputs; ++output) sum += expf(logit(node, output) - highest);
    const Index label = labels[node];
    if (gradient != nullptr) {
      const float scale = gradient_scale();
      for (Index output = 0; output < outputs; ++output) {
        const float probability = expf(logit(node, output) - highest) / sum;
        set_gradient(node, output, (probability - (output == label ? 1.0F : 0.0F)) * scale);
      }
    }
    const double hit = predicted == label ? 1.0 : 0.0;
    return {logf(sum) + (highest - logit(node, label)), hit, 1.0 - hit};
  }

  /// The sigmoid loss or the squared error.
  CUGAT_PORTABLE LossTotals elementwise(Index node) const {
    LossTotals totals;
    const float scale = gradient_scale();
    for (Index output = 0; output < outputs; ++output) {
      const float value = logit(node, output);
      const float target = targets[std::int64_t{node} * outputs + output];
      float slope = 2.0F * (value - target);
      if (task == Task::regression) {
        totals.loss += (value - target) * (value - target);
      } else {
        const bool predicted = value > 0.0F;
        const bool present = target > 0.5F;
        const float odds = expf(-fabsf(value));
        totals.loss += (predicted ? value : 0.0F) - value * target + log1pf(odds);
        totals.hits += predicted && present ? 2.0 : 0.0;
        totals.misses += predicted != present ? 1.0 : 0.0;
        slope = (predicted ? 1.0F : odds) / (1.0F + odds) - target;
      }
      if (gradient != nullptr) set_gradient(node, output, slope * scale);
    }
    return totals;
  }
};

}  // namespace cugat
