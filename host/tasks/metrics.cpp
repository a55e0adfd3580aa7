#include "host/tasks/metrics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/base/training/metrics.h"

namespace cugat {
namespace {

std::optional<double> mean_of(const std::vector<double>& values) {
  if (values.empty()) return std::nullopt;
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Metrics evaluate_regression(const std::vector<double>& predictions, const Labels& labels) {
  std::vector<double> errors(labels.outputs);
  for (std::size_t at = 0; at < predictions.size(); ++at) {
    if (!std::isnan(labels.targets[at]))
      errors[at % labels.outputs] += std::pow(predictions[at] - labels.targets[at], 2);
  }
  Metrics metrics{labels.items(),
                  std::accumulate(errors.begin(), errors.end(), 0.0) / labels.terms()};
  metrics.rmse = std::sqrt(metrics.loss);
  for (const Moments& target : labels.moments()) {
    metrics.r2_each.push_back(
        target.squares > 0 ? 1 - errors[metrics.r2_each.size()] / target.squares : 0);
  }
  metrics.metric = *mean_of(metrics.r2_each);
  return metrics;
}

double roc_auc(const Scored& scored, Index negatives) {
  const RocAuc op{scored, negatives};
  std::vector<float> keys(scored.nodes);
  for (Index item = 0; item < scored.nodes; ++item) keys[item] = op.key(item);
  std::ranges::sort(keys);
  const CountWins count{op, keys.data()};
  Sum wins;
  for (Index item = 0; item < scored.nodes; ++item) wins.merge(count.visit(item));
  return count.share(wins);
}

/// One class or label, against the rest.
struct OneOutput {
  void add(double score, bool is_true, bool is_predicted) {
    (is_true ? positives : negatives).push_back(score);
    hits += is_true && is_predicted ? 2 : 0;
    misses += is_true != is_predicted ? 1 : 0;
  }

  /// The mean, over the positives, of the precision among the items that score at least as high.
  double average_precision() {
    std::ranges::sort(positives, std::greater());
    // Each negative is counted at the first positive that does not outscore it.
    std::vector<double> false_alarms(positives.size() + 1);
    for (const double score : negatives) {
      ++false_alarms[std::ranges::lower_bound(positives, score, std::greater()) -
                     positives.begin()];
    }
    double sum = 0, wrong = 0;
    for (std::size_t at = 0; at < positives.size(); ++at) {
      wrong += false_alarms[at];
      const auto right = static_cast<double>(
          std::ranges::upper_bound(positives, positives[at], std::greater()) - positives.begin());
      sum += right / (right + wrong);
    }
    return sum / static_cast<double>(positives.size());
  }

  std::vector<double> positives, negatives;  ///< Their scores.
  double hits = 0, misses = 0;               ///< F1 is hits / (hits + misses).
};

/// Ranks an item within a class by its log-odds, which unlike a probability never rounds to 1.
class ClassOdds {
 public:
  explicit ClassOdds(const float* logits, Index outputs)
      : logits_(logits), best_(predicted_class(logits, outputs)) {
    for (Index output = 0; output < outputs; ++output)
      others_ += output != best_ ? relative(output) : 0;
  }
  Index predicted() const { return best_; }
  double of(Index output) const {
    const double rest = output == best_ ? others_ : 1 + (others_ - relative(output));
    return double{logits_[output]} - logits_[best_] - std::log(rest);
  }

 private:
  double relative(Index output) const { return std::exp(double{logits_[output]} - logits_[best_]); }

  const float* logits_;
  Index best_;
  double others_ = 0;
};

void add_imbalance_metrics(const Scored& scored, const Labels& labels, Metrics& metrics) {
  const bool classes = labels.task == Task::classes;
  const std::vector<Index> sizes = labels.class_sizes();
  std::vector<ClassOdds> odds;
  for (Index item = 0; classes && item < scored.nodes; ++item)
    odds.emplace_back(scored.logits_of(item), scored.outputs);

  std::vector<double> precisions, f1s;
  for (Index output = 0; output < scored.outputs; ++output) {
    OneOutput one;
    for (Index item = 0; item < scored.nodes; ++item) {
      const float logit = scored.logits_of(item)[output];
      if (classes) {
        const double score = sizes[output] > 0 ? odds[item].of(output) : 0;
        one.add(score, labels.classes[item] == output, odds[item].predicted() == output);
      } else if (const float target = scored.target(item, output); !std::isnan(target)) {
        one.add(logit, target > 0.5F, logit > 0);
      }
    }
    if (one.hits + one.misses > 0) f1s.push_back(one.hits / (one.hits + one.misses));
    const bool commoner_of_two =
        classes && scored.outputs == 2 && output == (sizes[1] <= sizes[0] ? 0 : 1);
    if (!one.positives.empty() && !commoner_of_two) precisions.push_back(one.average_precision());
  }
  metrics.average_precision = mean_of(precisions);
  metrics.macro_f1 = mean_of(f1s);
}

}  // namespace

Metrics evaluate(std::span<const float> logits, const Labels& labels, const TargetScale& scale) {
  if (labels.task == Task::regression)
    return evaluate_regression(scale.restore(logits, labels.outputs), labels);
  const std::vector<float> targets(labels.targets.begin(), labels.targets.end());
  const Validate validate{{.task = labels.task,
                           .nodes = labels.items(),
                           .outputs = labels.outputs,
                           .width = labels.outputs,
                           .logits = logits.data(),
                           .labels = labels.classes.data(),
                           .targets = targets.data()}};
  MetricTotals totals;
  for (Index item = 0; item < labels.items(); ++item) totals.merge(validate.visit(item));
  Metrics metrics{labels.items(), totals.loss / labels.terms(), totals.hit_rate()};
  if (const std::vector<Index> sizes = labels.class_sizes();
      sizes.size() == 2 && sizes[0] > 0 && sizes[1] > 0) {
    metrics.roc_auc = roc_auc(validate.scored, sizes[0]);
  }
  add_imbalance_metrics(validate.scored, labels, metrics);
  return metrics;
}

std::optional<Index> sole_prediction(std::span<const float> logits, const Labels& labels) {
  if (std::ranges::adjacent_find(labels.classes, std::not_equal_to()) == labels.classes.end())
    return std::nullopt;
  const Index first = predicted_class(logits.data(), labels.outputs);
  for (std::size_t at = 0; at < logits.size(); at += labels.outputs) {
    if (predicted_class(&logits[at], labels.outputs) != first) return std::nullopt;
  }
  return first;
}

}  // namespace cugat
