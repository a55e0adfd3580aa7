// The losses and their gradients, one node at a time.
#pragma once

#include <cmath>
#include <cstdint>

#include "cugat/task.h"
#include "kernels/base/training/schedule.h"

namespace cugat {

/// Some rows of logits, beside the right answers.
struct Scored {
  Task task = Task::classes;
  Index nodes = 0;
  Index outputs = 0;
  Index width = 0;                 ///< `outputs`, with padding.
  const float* logits = nullptr;   ///< [rows, width]
  const Index* rows = nullptr;     ///< [nodes]; null if they are the first rows.
  const Index* labels = nullptr;   ///< [nodes], for Task::classes. Loss leaves out -1.
  const float* targets = nullptr;  ///< [nodes, outputs], for the other tasks. NaN is left out.
  /// [outputs], optional: what each squared error is multiplied by where the loss is reported.
  const double* units = nullptr;
  double terms = 0.0;  ///< What the summed loss is divided by.

  CUGAT_PORTABLE const float* logits_of(Index node) const {
    return logits + std::int64_t{rows != nullptr ? rows[node] : node} * width;
  }
  CUGAT_PORTABLE float target(Index node, Index output) const {
    return targets[std::int64_t{node} * outputs + output];
  }
  /// 0 if there are no terms.
  CUGAT_PORTABLE float mean(double sum) const {
    return terms > 0.0 ? static_cast<float>(sum / terms) : 0.0F;
  }
};

/// The first of the highest.
CUGAT_PORTABLE Index predicted_class(const float* logits, Index outputs) {
  Index predicted = 0;
  float highest = logits[0];
  for (Index output = 1; output < outputs; ++output) {
    predicted = logits[output] > highest ? output : predicted;
    highest = larger(highest, logits[output]);
  }
  return predicted;
}

/// One output's loss and its derivative, for the tasks that judge each output alone.
struct OutputLoss {
  double loss;
  float slope;

  CUGAT_PORTABLE OutputLoss(const Scored& scored, Index output, float value, float target) {
    if (scored.task == Task::regression) {
      const double error = value - target;
      loss = error * error * (scored.units != nullptr ? scored.units[output] : 1.0);
      slope = 2.0F * (value - target);
    } else {  // The sigmoid cross-entropy, in a form that cannot overflow.
      const float odds = expf(-fabsf(value));
      loss = larger(value, 0.0F) - value * target + log1pf(odds);
      slope = (value > 0.0F ? 1.0F : odds) / (1.0F + odds) - target;
    }
  }
};

/// The state of a plain sum, for the loops that add up an operation's `visit`s.
struct Sum {
  double value = 0.0;
  CUGAT_PORTABLE void merge(const Sum& other) { value += other.value; }
};

/// The mean loss of a training step, and its gradient. The scored nodes are the first rows.
struct Loss {
  static constexpr bool kUsesWorkspace = true;
  using Totals = Sum;

  Scored scored;
  /// [outputs], optional: the weight of a node of each class, or of each label that is 1.
  const float* class_weights = nullptr;
  /// If active, the nodes that it keeps have shown the model their labels, and do not count.
  Dropout shown;
  float* gradient = nullptr;  ///< [gradient_rows, width]; zero past the scored nodes.
  Index gradient_rows = 0;
  Schedule schedule;
  Index batch = 0;

  CUGAT_PORTABLE Index visits() const { return gradient_rows; }

  CUGAT_PORTABLE Sum visit(Index node) const {
    float* slopes = gradient + std::int64_t{node} * scored.width;
    const DropoutMask mask(shown);
    const bool labelled =
        node < scored.nodes && (scored.task != Task::classes || scored.labels[node] >= 0);
    const bool counts = labelled && !(mask.active() && mask.factor(node, 0) != 0.0F);
    for (Index output = counts ? scored.outputs : 0; output < scored.width; ++output) {
      slopes[output] = 0.0F;
    }
    if (!counts) return {};
    return scored.task == Task::classes ? cross_entropy(node, slopes) : each_output(node, slopes);
  }

  /// For one thread to call, with the sum of every visit.
  CUGAT_PORTABLE void finish(const Sum& sum) const {
    schedule.record_batch(batch, scored.mean(sum.value));
  }

 private:
  CUGAT_PORTABLE float scale() const { return 1.0F / static_cast<float>(scored.terms); }

  CUGAT_PORTABLE Sum cross_entropy(Index node, float* slopes) const {
    const float* logits = scored.logits_of(node);
    const float highest = logits[predicted_class(logits, scored.outputs)];
    float sum = 0.0F;
    for (Index output = 0; output < scored.outputs; ++output) {
      sum += slopes[output] = expf(logits[output] - highest);
    }
    const Index label = scored.labels[node];
    const float weight = class_weights != nullptr ? class_weights[label] : 1.0F;
    const float factor = weight * scale();
    for (Index output = 0; output < scored.outputs; ++output) {
      slopes[output] = (slopes[output] / sum - (output == label ? 1.0F : 0.0F)) * factor;
    }
    return {weight * (logf(sum) + (highest - logits[label]))};
  }

  CUGAT_PORTABLE Sum each_output(Index node, float* slopes) const {
    const float* logits = scored.logits_of(node);
    const float factor = scale();
    Sum sum;
    for (Index output = 0; output < scored.outputs; ++output) {
      const float target = scored.target(node, output);
      slopes[output] = 0.0F;
      if (is_missing_value(target)) continue;
      const OutputLoss term(scored, output, logits[output], target);
      const float weight = class_weights != nullptr && target > 0.5F ? class_weights[output] : 1.0F;
      sum.value += weight * term.loss;
      slopes[output] = term.slope * weight * factor;
    }
    return sum;
  }
};

}  // namespace cugat
