// The labels of a batch in device memory, as the loss and the metrics read them.
#pragma once

#include "host/model/preprocess/prepared_data.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

class DeviceLabels {
 public:
  /// `labels` are those of the logits' `rows`, which may be empty.
  DeviceLabels(Backend& backend, const PreparedData& prepared, const Labels& labels,
               const std::vector<Index>& rows);

  // The operations that read these labels. A pass adds the logits, the schedule and the gradient.
  Loss loss() const;
  Validate validation() const { return {scored_, error_weights_.data(), perfect_r2_}; }

  /// How many items have class 0.
  Index negatives() const { return negatives_; }

 private:
  void weigh_errors(Backend& backend, const Labels& labels, const TargetScale& scale);

  Scored scored_;
  double weighted_terms_ = 0;
  double perfect_r2_ = 0;
  Index negatives_ = 0;
  Buffer<Index> rows_;  ///< Empty if they are the first rows.
  Buffer<Index> labels_;
  Buffer<float> targets_, class_weights_;
  Buffer<double> units_, error_weights_;
};

}  // namespace cugat
