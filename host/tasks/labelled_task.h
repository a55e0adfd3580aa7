// What predicting for nodes and for graphs share: each item has a class, several labels or some
// numbers.
#pragma once

#include "host/tasks/prediction_task.h"

namespace cugat {

/// The usual Recipe::blind_steps, which let a model that reads labels serve data that has none.
inline constexpr float kBlindSteps = 0.3F;

class LabelledTask : public PredictionTask {
 public:
  std::string name() const final;
  std::string describe_outputs() const final;
  void name_outputs(Model& model) const final;
  void fit_head(const Recipe& /*recipe*/, Model& model) const override {
    model.blocks->outputs = dataset.outputs();
  }
  std::vector<std::string> set_up_loss(const Recipe& recipe, PreparedData& prepared) const override;
  Metric headline() const final;
  std::vector<Baseline> trained_baselines(const TrainOptions& options,
                                          const Train& train) const final;
  void check(const PredictOptions& options) const final;
  Calibration fit_calibration(const Recipe& recipe, const PreparedData& prepared,
                              const std::vector<float>& outputs) const final;
  void decode(const NetworkOutput& output, Prediction& prediction) const final;
  Labels labels(const Model& model) const final;

 protected:
  /// `structure` is what the trained baseline goes without, such as "graph".
  LabelledTask(const Dataset& data, const TaskWords& own_words, const char* structure)
      : PredictionTask(data, own_words), structure_(structure) {}

  /// Whether there are two classes, and the items that decide when to stop have both.
  bool has_roc_auc() const;

 private:
  /// Leaves a copy of the data only what each item has of its own.
  virtual void drop_structure(Dataset& alone) const;
  Metrics score_constant(const Model& model, Split part) const;

  const char* structure_;
};

}  // namespace cugat
