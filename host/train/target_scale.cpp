#include "host/train/target_scale.h"

#include <algorithm>
#include <cmath>

namespace cugat {
namespace {

constexpr double kFarFromUnit = 4.0;

}  // namespace

TargetScale::TargetScale(const Truth& training) {
  if (training.task != Task::regression) return;
  std::vector<double> means = training.target_means();
  const double variance = training.target_variance();
  const double deviation = variance > 0 ? std::sqrt(variance) : 1.0;
  if (deviation < kFarFromUnit && deviation > 1 / kFarFromUnit &&
      std::ranges::all_of(means, [](double mean) { return std::abs(mean) < kFarFromUnit; })) {
    return;
  }
  means_ = std::move(means);
  deviation_ = deviation;
}

void TargetScale::apply(Truth& truth) const {
  for (std::size_t at = 0; at < truth.targets.size(); ++at) {
    truth.targets[at] =
        static_cast<float>((truth.targets[at] - means_[at % means_.size()]) / deviation_);
  }
}

void TargetScale::restore(Layer& output_layer) const {
  if (!active()) return;
  const auto scale = [](std::vector<float>& values, double factor) {
    for (float& value : values) value = static_cast<float>(value * factor);
  };
  scale(output_layer.weight, deviation_);
  scale(output_layer.att_src, 1 / deviation_);  // So the scores stay as they are.
  scale(output_layer.att_dst, 1 / deviation_);
  for (std::size_t at = 0; at < output_layer.bias.size(); ++at) {
    output_layer.bias[at] =
        static_cast<float>(output_layer.bias[at] * deviation_ + means_[at % means_.size()]);
  }
}

void TargetScale::restore(EpochRecord& record) const {
  record.train_loss = static_cast<float>(record.train_loss * deviation_ * deviation_);
  record.val_loss = static_cast<float>(record.val_loss * deviation_ * deviation_);
}

void TargetScale::restore(Metrics& metrics) const {
  metrics.loss *= deviation_ * deviation_;
  if (metrics.rmse) *metrics.rmse *= deviation_;
}

}  // namespace cugat
