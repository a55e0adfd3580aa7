// Fitting a model's Calibration to its validation errors, and applying it: see docs/trust.md.
#pragma once

#include "host/model/preprocess/target_scale.h"

namespace cugat {

/// The scale and the shifts for classes or labels. `logits` is [items, outputs], for the items of
/// `labels`. `class_weights` are those of the training loss, or empty.
Calibration fit_probabilities(std::span<const float> logits, const Labels& labels,
                              std::span<const float> class_weights);

/// Split-conformal intervals around `values`, [items, outputs]. There are none if some target has
/// too few residuals for the coverage.
Calibration fit_intervals(std::span<const double> values, const Labels& labels, double coverage);

/// Turns the network's outputs, [items, outputs], into logits.
void calibrate(std::span<float> logits, const Calibration& calibration);

/// The logits less their thresholds, by which classes and labels are decided.
std::vector<float> margins_of(std::span<const float> logits, std::span<const float> thresholds);

/// As `evaluate`, with the decisions that the calibration's thresholds give, and with the
/// calibration error or the intervals' coverage. `logits` are already calibrated.
Metrics evaluate_calibrated(std::span<const float> logits, const Labels& labels,
                            const TargetScale& scale, const Calibration& calibration);

}  // namespace cugat
