#include "host/batches/device_labels.h"

#include <algorithm>

#include "host/model/lists.h"
#include "host/model/tensors.h"

namespace cugat {

DeviceLabels::DeviceLabels(Backend& backend, const PreparedData& prepared, const Labels& labels,
                           const std::vector<Index>& rows)
    : negatives_(static_cast<Index>(std::ranges::count(labels.classes, 0))),
      labels_(backend.upload(labels.classes)),
      targets_(backend.upload(prepared.scale.apply(labels))),
      class_weights_(backend.upload(prepared.class_weights)) {
  const auto items = static_cast<Index>(rows.size());
  if (rows != in_order(items)) rows_ = backend.upload(rows);
  if (labels.task == Task::regression) weigh_errors(backend, labels, prepared.scale);
  scored_ = {.task = labels.task,
             .nodes = items,
             .outputs = labels.outputs,
             .width = padded(labels.outputs),
             .rows = rows_.data(),
             .labels = labels_.data(),
             .targets = targets_.data(),
             .units = units_.data(),
             .terms = labels.terms()};
  const bool by_class = labels.task == Task::classes && !prepared.class_weights.empty();
  weighted_terms_ = by_class ? 0 : scored_.terms;
  if (!by_class) return;
  for (const Index label : labels.classes) weighted_terms_ += prepared.class_weights[label];
}

/// Weighs the squared errors for the mean of the targets' R^2. A constant target's counts as 0.
void DeviceLabels::weigh_errors(Backend& backend, const Labels& labels, const TargetScale& scale) {
  std::vector<double> weights;
  double pooled = 0;
  for (const Moments& moments : labels.moments()) {
    weights.push_back(moments.squares);
    pooled += moments.squares;
  }
  for (Index output = 0; output < labels.outputs; ++output) {
    const double squares = scale.pooled ? pooled : weights[output] * labels.outputs;
    const double deviation = scale.deviation(output);
    weights[output] = squares > 0 ? deviation * deviation / squares : 0;
    perfect_r2_ += squares > 0 ? 1.0 / labels.outputs : 0;
  }
  error_weights_ = backend.upload(weights);
  units_ = backend.upload(scale.loss_units());
}

Loss DeviceLabels::loss() const {
  Loss loss{scored_, class_weights_.data()};
  loss.scored.terms = weighted_terms_;
  return loss;
}

}  // namespace cugat
