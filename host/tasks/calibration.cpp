// Applying a Calibration, and measuring how well it holds.
#include "host/tasks/calibration.h"

#include <algorithm>
#include <cmath>

#include "host/tasks/metrics.h"
#include "host/tasks/reliability.h"

namespace cugat {
namespace {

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
    metrics.calibration_error = Reliability(logits, labels).error();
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
