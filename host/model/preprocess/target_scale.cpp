#include "host/model/preprocess/target_scale.h"

#include <algorithm>
#include <cmath>

namespace cugat {
namespace {

constexpr double kMaxLossFactor = 1e30;

/// Rescales the weights that read known targets: [rows, 2 x outputs]. A target in the new scale is
/// shift + factor x the old, so the weight of the 1 that marks it present takes up the shift.
void convert_target_inputs(std::vector<float>& weights, const std::vector<double>& factors,
                           const std::vector<double>& shifts) {
  const std::size_t outputs = factors.size();
  for (std::size_t row = 0; row < weights.size(); row += 2 * outputs) {
    for (std::size_t output = 0; output < outputs; ++output) {
      const double weight = weights[row + output] / factors[output];
      weights[row + output] = static_cast<float>(weight);
      weights[row + outputs + output] -= static_cast<float>(weight * shifts[output]);
    }
  }
}

}  // namespace

TargetScale::TargetScale(const Labels& training) {
  if (training.task != Task::regression) return;
  for (const Moments& target : training.moments()) {
    means.push_back(target.mean);
    deviations.push_back(target.squares > 0 ? std::sqrt(target.squares / target.count) : 1.0);
  }
}

std::vector<float> TargetScale::apply(const Labels& labels) const {
  std::vector<float> targets(labels.targets.size());
  for (std::size_t at = 0; at < targets.size(); ++at) {
    const auto output = static_cast<Index>(at % labels.outputs);
    targets[at] = static_cast<float>((labels.targets[at] - mean(output)) / deviation(output));
  }
  return targets;
}

std::vector<double> TargetScale::restore(std::span<const float> logits, Index outputs) const {
  std::vector<double> values(logits.size());
  for (std::size_t at = 0; at < values.size(); ++at) {
    const auto output = static_cast<Index>(at % outputs);
    values[at] = mean(output) + deviation(output) * logits[at];
  }
  return values;
}

void TargetScale::convert(const TensorTable& table, Tensors& tensors,
                          const TargetScale& other) const {
  const auto outputs = static_cast<Index>(std::max(means.size(), other.means.size()));
  std::vector<double> factors, shifts;
  for (Index output = 0; output < outputs; ++output) {
    factors.push_back(deviation(output) / other.deviation(output));
    shifts.push_back((mean(output) - other.mean(output)) / other.deviation(output));
  }
  for (std::size_t index = 0; index < tensors.size() && outputs > 0; ++index) {
    const TensorSpec& spec = table.specs()[index];
    std::vector<float>& values = tensors[index];
    if (spec.units == Units::target_inputs) convert_target_inputs(values, factors, shifts);
    if (spec.units == Units::target_inputs || spec.units == Units::none) continue;
    const std::size_t row_size = values.size() / spec.outputs.columns();
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t output = at / row_size % outputs;
      const double factor = spec.units == Units::inverse ? 1 / factors[output] : factors[output];
      values[at] = static_cast<float>(values[at] * factor +
                                      (spec.units == Units::output_bias ? shifts[output] : 0));
    }
  }
}

double TargetScale::mean_variance() const {
  double sum = 0;
  for (const double each : deviations) sum += each * each;
  return deviations.empty() ? 1 : sum / static_cast<double>(deviations.size());
}

std::vector<double> TargetScale::loss_units() const {
  std::vector<double> units = deviations;
  for (double& unit : units) unit = unit * unit / mean_variance();
  return units;
}

bool TargetScale::can_restore_losses() const {
  return mean_variance() < kMaxLossFactor && mean_variance() > 1 / kMaxLossFactor;
}

void TargetScale::restore(EpochRecord& record) const {
  if (!can_restore_losses()) return;
  record.train_loss = static_cast<float>(record.train_loss * mean_variance());
  record.val_loss = static_cast<float>(record.val_loss * mean_variance());
}

}  // namespace cugat
