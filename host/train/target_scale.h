// Adam moves a weight by about the learning rate a step, so it would take days to reach a target
// such as a house's price. Such targets are standardised for training, and the scale is then folded
// into the output layer: the saved model is a plain GAT. All outputs share one deviation, so the
// loss changes by a constant factor only.
#pragma once

#include <vector>

#include "cugat/trainer.h"
#include "host/model/truth.h"

namespace cugat {

class TargetScale {
 public:
  TargetScale() = default;
  /// Changes nothing unless the task is regression and the targets are far from standard.
  explicit TargetScale(const Truth& training);

  bool active() const { return !means_.empty(); }
  void apply(Truth& truth) const;

  // Back to the targets' own units.
  void restore(Layer& output_layer) const;
  void restore(EpochRecord& record) const;
  void restore(Metrics& metrics) const;

 private:
  std::vector<double> means_;
  double deviation_ = 1.0;
};

}  // namespace cugat
