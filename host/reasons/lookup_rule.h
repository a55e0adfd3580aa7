// Predicting a label from one number, by the training items that have the same or the nearest.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// One output's labels, and the test that a number all but decides them.
class LookupRule {
 public:
  /// The first `trained` of the items make the rule, and the others judge it.
  LookupRule(const Dataset& dataset, Index output, std::span<const Index> items,
             std::size_t trained);

  /// Whether so many items judge it that a good score is no luck.
  bool can_judge() const;
  /// For each item, a number that goes with its label and has a mean of 0.
  std::vector<double> contrast() const;

  struct Score {
    double rule, constant;  ///< Accuracy, or for a regression R^2 of the targets' ranks.
    std::size_t items;
  };
  /// Set if the keys, one for each item, all but decide. Keys that are `codes` have no order.
  std::optional<Score> decided_by(std::span<const double> keys, bool codes) const;

 private:
  /// The commonest label of those items, or for a regression the mean.
  double centre_of(std::span<const Index> items) const;
  double error_of(Index item, double predicted) const;

  bool numbers_;
  std::vector<double> labels_;
  std::vector<Index> trained_, judged_;  ///< Those that have a label.
  double constant_ = 0, constant_errors_ = 0;
};

}  // namespace cugat
