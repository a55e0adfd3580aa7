// Applying a Calibration, and measuring how well it holds.
#include "host/tasks/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/tasks/metrics.h"

namespace cugat {
namespace {

/// Probabilities in bins of equal width, beside whether they came true.
class Reliability {
 public:
  void add(double probability, bool came_true) {
    if (std::isnan(probability)) return;
    const auto bin = std::min(static_cast<std::size_t>(probability * kBins), kBins - 1);
    excess_[bin] += probability - (came_true ? 1 : 0);
    ++count_;
  }
  std::optional<double> error() const {
    double sum = 0;
    for (const double each : excess_) sum += std::abs(each);
    return count_ > 0 ? std::optional(sum / count_) : std::nullopt;
  }

 private:
  static constexpr std::size_t kBins = 15;
  std::array<double, kBins> excess_{};
  double count_ = 0;
};

std::optional<double> calibration_error(std::span<const float> logits, const Labels& labels) {
  Reliability bins;
  for (std::size_t at = 0; at < labels.targets.size(); ++at) {
    if (!std::isnan(labels.targets[at]))
      bins.add(1 / (1 + std::exp(-double{logits[at]})), labels.targets[at] > 0.5);
  }
  for (std::size_t item = 0; item < labels.classes.size(); ++item) {
    const std::span<const float> row = logits.subspan(item * labels.outputs, labels.outputs);
    // Of two classes it is always the second, so that errors to either side cannot cancel.
    const auto judged = row.size() == 2 ? 1 : std::ranges::max_element(row) - row.begin();
    double odds = 0;
    for (const double logit : row) odds += std::exp(logit - row[judged]);
    bins.add(1 / odds, labels.classes[item] == judged);
  }
  return bins.error();
}

double share_covered(const std::vector<double>& values, const Labels& labels,
                     const std::vector<double>& half_widths) {
  double covered = 0;
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (std::abs(values[at] - labels.targets[at]) <= half_widths[at % labels.outputs]) ++covered;
  }
  return covered / labels.terms();
}

}  // namespace

void calibrate(std::span<float> logits, const Calibration& calibration) {
  const std::vector<float>& shifts = calibration.shifts;
  for (float& logit : logits) logit *= calibration.scale;
  for (std::size_t at = 0; !shifts.empty() && at < logits.size(); ++at)
    logits[at] += shifts[at % shifts.size()];
}

Metrics evaluate_calibrated(std::span<const float> logits, const Labels& labels,
                            const TargetScale& scale, const Calibration& calibration) {
  Metrics metrics = evaluate(logits, labels, scale);
  if (labels.task != Task::regression) {
    metrics.calibration_error = calibration_error(logits, labels);
  } else if (!calibration.half_widths.empty()) {
    metrics.coverage =
        share_covered(scale.restore(logits, labels.outputs), labels, calibration.half_widths);
  }
  if (calibration.thresholds.empty()) return metrics;
  const Metrics decided = evaluate(margins_of(logits, calibration.thresholds), labels);
  metrics.metric = decided.metric;
  metrics.macro_f1 = decided.macro_f1;
  return metrics;
}

std::vector<float> margins_of(std::span<const float> logits, std::span<const float> thresholds) {
  std::vector<float> margins(logits.begin(), logits.end());
  for (std::size_t at = 0; !thresholds.empty() && at < margins.size(); ++at)
    margins[at] -= thresholds[at % thresholds.size()];
  return margins;
}

}  // namespace cugat
