// The epoch of fixed batches, for one model or for several that share its launches.
//
// A small graph waits for its chain of launches. The validation of one epoch and the first pass of
// the next read the same parameters, so there they run side by side:
//
//   plain:       pass, Adam, validation, keep
//   overlapped:  Adam -+- validation, keep -+
//                      +- the next pass ----+
//
// Either leaves the same parameters, moments, history and state. Only the gradients are a step
// ahead.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cugat/model.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

struct EpochPlan {
  Sequence training;
  Sequence validation;
  /// Empty in the plain order. Otherwise `training` lacks its first pass, and this must have run.
  Sequence ahead;
};

/// What the two branches of an epoch run on.
class Streams {
 public:
  explicit Streams(const Execution& execution) : execution_(execution) {}

  Engine& main() const { return *main_; }
  /// Gives a function that enqueues one epoch of each plan. They must outlive it.
  std::function<void()> epoch_of(const std::vector<const EpochPlan*>& plans);

 private:
  std::unique_ptr<Engine> open() const;

  Execution execution_;
  std::unique_ptr<Engine> main_ = open();
  std::unique_ptr<Engine> side_;
};

}  // namespace cugat
