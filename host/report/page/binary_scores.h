// A model's scores for a yes-or-no decision, and what each threshold on them gives.
#pragma once

#include "host/report/page/examples.h"

namespace cugat {

/// What comes of flagging each item whose score is at least `threshold`.
struct OperatingPoint {
  double threshold = 0;
  double true_positives = 0, false_positives = 0;
  double positives = 0, negatives = 0;

  double flagged() const { return true_positives + false_positives; }
  // Each is NaN where it would divide by 0.
  double flagged_share() const { return flagged() / (positives + negatives); }
  double precision() const { return true_positives / flagged(); }
  double recall() const { return true_positives / positives; }
  double false_positive_rate() const { return false_positives / negatives; }
  double f1() const { return 2 * true_positives / (flagged() + positives); }
};

class BinaryScores {
 public:
  /// The scores of the items for which the answer is yes, and of the others.
  BinaryScores(std::vector<double> positives, std::vector<double> negatives);

  bool has_both() const { return !positives_.empty() && !negatives_.empty(); }
  OperatingPoint at(double threshold) const;
  /// One for each distinct score, from the highest down.
  std::vector<OperatingPoint> operating_points() const;

 private:
  std::vector<double> positives_, negatives_;  ///< Falling.
};

/// The probabilities of each of some classes or labels, against the rest.
std::vector<BinaryScores> scores_of(const Prediction& prediction, const Examples& examples,
                                    std::span<const Index> outputs);

/// The probabilities of the predicted classes. The positives are the right predictions.
BinaryScores confidences_of(const Prediction& prediction, const Examples& examples);

/// Some of a plan's pairs: its links against its unlinked pairs.
BinaryScores scores_of(const Report& report, const ReportPlan::Judged& pairs);

/// The classes or labels that get a curve: of two classes the rarer, whose average precision
/// Metrics gives, and otherwise the `most` commonest.
std::vector<Index> followed_outputs(const Examples& examples, std::size_t most);

}  // namespace cugat
