// The one way to apply a model: `predict` and the test that ends a training both go through it.
#pragma once

#include "host/infer/table_inference.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Applies models that differ only in their tensors to one data set, which it prepares only once.
class Predictor {
 public:
  /// Both arguments must outlive it. It validates neither the data nor the models.
  Predictor(const Dataset& dataset, const PredictOptions& options);

  Prediction operator()(const Model& model);

 private:
  Prediction predict_by(InputUse use, const Model& model, const Network& network);

  const PredictOptions& options_;
  std::unique_ptr<PredictionTask> task_;
  DeviceInfo device_;
  std::unique_ptr<Engine> engine_;
  bool in_slices_ = false;
  std::optional<PreparedData> prepared_;
  std::optional<FixedBatch> batch_;
  std::optional<TableInference> tables_;
};

}  // namespace cugat
