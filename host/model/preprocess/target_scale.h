// The scale of regression targets.
// Adam moves a weight by about the learning rate a step, so it would take days to reach a target
// such as a house's price. The network therefore works on standardised targets, and their scale is
// folded into its tensors afterwards: a saved model predicts in the targets' own units.
#pragma once

#include <vector>

#include "cugat/trainer.h"
#include "host/model/preprocess/labels.h"
#include "host/model/tensors.h"

namespace cugat {

/// target = mean + deviation x the network's output
class TargetScale {
 public:
  /// The identity.
  TargetScale() = default;
  /// The scale in which a saved model's tensors work.
  explicit TargetScale(const Model& model) : means(model.target_offsets) {}
  /// Standardises the training targets of a regression; the identity for any other task.
  TargetScale(const Labels& training);

  double mean(Index output) const { return means.empty() ? 0 : means[output]; }
  double deviation(Index output) const { return deviations.empty() ? 1 : deviations[output]; }

  /// The targets as the network is to give them.
  std::vector<float> apply(const Labels& labels) const;
  /// From outputs, [nodes, outputs], to predictions.
  std::vector<double> restore(std::span<const float> logits, Index outputs) const;
  /// Changes tensors that work in this scale into ones that work in `other`.
  void convert(const TensorTable& table, Tensors& tensors, const TargetScale& other) const;

  /// The device weighs each squared error by these, and `restore` completes the change of units.
  std::vector<double> loss_units() const;
  /// False if a float could not hold the losses in the targets' units; they then stay as they are.
  bool can_restore_losses() const;
  void restore(EpochRecord& record) const;

  std::vector<double> means, deviations;  ///< [outputs]; empty for 0 and for 1.
  bool pooled = false;  ///< Whether validation pools the targets' variances in one R^2.

 private:
  double mean_variance() const;
};

}  // namespace cugat
