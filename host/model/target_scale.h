// Adam moves a weight by about the learning rate a step, so it would take days to reach a target
// such as a house's price. The network therefore works on standardised targets, and their scale is
// folded into its tensors afterwards: a saved model predicts in the targets' own units.
#pragma once

#include <vector>

#include "cugat/trainer.h"
#include "host/model/tensors.h"
#include "host/model/truth.h"

namespace cugat {

enum class TargetScaling {
  none,
  pooled,  ///< If far from standard, with one deviation for all; checkpoints of format 1 have this.
  if_far,  ///< Each by itself, if any is far from standard.
  always,  ///< Each by itself.
};

/// target = mean + deviation x the network's output
class TargetScale {
 public:
  /// Changes nothing.
  TargetScale() = default;
  /// That of a model's own tensors.
  explicit TargetScale(const Model& model) : means_(model.target_offsets) {}
  /// Changes nothing unless the task is regression.
  TargetScale(const Labels& training, TargetScaling scaling);

  bool active() const { return !means_.empty(); }
  /// Whether validation pools the targets' variances in one R^2.
  bool pooled() const { return pooled_; }
  const std::vector<double>& means() const { return means_; }
  double mean(Index output) const { return means_.empty() ? 0 : means_[output]; }
  double deviation(Index output) const { return deviations_.empty() ? 1 : deviations_[output]; }

  /// The targets as the network is to give them.
  std::vector<float> apply(const Labels& truth) const;
  /// From outputs, [nodes, outputs], to predictions.
  std::vector<double> restore(std::span<const float> logits, Index outputs) const;
  /// Changes tensors that work in this scale into ones that work in `other`.
  void convert(const TensorTable& table, Tensors& tensors, const TargetScale& other) const;

  /// The device weighs each squared error by these, and `restore` completes the change of units.
  std::vector<double> loss_units() const;
  /// False if a float could not hold the losses in the targets' units; they then stay as they are.
  bool can_restore_losses() const;
  void restore(EpochRecord& record) const;

 private:
  double mean_variance() const;

  std::vector<double> means_, deviations_;
  bool pooled_ = false;
};

}  // namespace cugat
