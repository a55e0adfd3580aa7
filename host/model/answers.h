// The right answers of a batch in device memory, as the loss and the metrics read them.
#pragma once

#include "host/model/problem.h"

namespace cugat {

class Answers {
 public:
  /// `truth` is that of the logits' `rows`, which may be empty.
  Answers(Backend& backend, const Problem& problem, const Labels& truth,
          const std::vector<Index>& rows);

  // These lack their logits and their schedule, and the loss its gradient.
  Loss loss() const;
  Validate validation() const { return {scored_, error_weights_.data(), perfect_r2_}; }

  /// The nodes of class 0.
  Index negatives() const { return negatives_; }

 private:
  void weigh_errors(Backend& backend, const Labels& truth, const TargetScale& scale);

  Scored scored_;
  double weighted_terms_ = 0;
  double perfect_r2_ = 0;
  Index negatives_ = 0;
  Buffer<Index> rows_;  ///< Empty if they are the first rows.
  Buffer<Index> labels_;
  Buffer<float> targets_, class_weights_;
  Buffer<double> units_, error_weights_;
};

/// The operations that take an epoch's figures, and end it.
std::vector<Operation> judging(Validate figures, Index negatives, const Schedule& schedule);

}  // namespace cugat
