// The one way to apply a model: `predict` and the test that ends a training both go through it.
#pragma once

#include "host/infer/table_inference.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// What a model that reads the known labels is shown.
enum class ShownLabels {
  by_node,   ///< As label_views says.
  training,  ///< That is right for the held-out nodes, and takes only one pass.
  none,
};

/// Applies models that differ only in their tensors to one data set, which it prepares only once.
class Predictor {
 public:
  /// Both arguments must outlive it. It validates neither the data nor the models.
  Predictor(const Dataset& dataset, const PredictOptions& options,
            ShownLabels shown = ShownLabels::by_node);

  Prediction operator()(const Model& model);
  /// If the recipe asks for it, first fits the model's calibration to the same outputs.
  Prediction calibrating(Model& model, const Recipe& recipe);

 private:
  /// It is shown the network's outputs before they are decoded.
  using OnOutputs = std::function<void(const std::vector<float>&)>;

  Prediction apply(const Model& model, const OnOutputs& on_outputs);
  Prediction predict_by(InputUse use, const Model& model, const Network& network,
                        const OnOutputs& on_outputs);
  void infer_views(InputUse use, const Inference& inference, Prediction& prediction);

  const PredictOptions& options_;
  ShownLabels shown_;
  std::unique_ptr<PredictionTask> task_;
  DeviceInfo device_;
  std::unique_ptr<Engine> engine_;
  bool in_slices_ = false;
  std::optional<PreparedData> prepared_;
  std::optional<FixedBatch> batch_;
  std::optional<TableInference> tables_;
};

}  // namespace cugat
