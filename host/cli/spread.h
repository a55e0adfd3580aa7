// How the test scores of several runs vary.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/goal.h"

namespace cugat::cli {

struct Spread {
  double mean = 0.0;
  double deviation = 0.0;  ///< The sample's, or 0 for one run.
};

/// Over the runs that have the figure; unset if none has.
template <class Figure>
std::optional<Spread> spread_of(const std::vector<Run>& runs, Figure Metrics::* figure) {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (!run.test) continue;
    if (const std::optional<double> value = *run.test.*figure) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  double sum = 0, squares = 0;
  for (const double value : values) sum += value;
  for (const double value : values) squares += std::pow(value - sum / count, 2);
  return Spread{sum / count, std::sqrt(squares / std::max(count - 1, 1.0))};
}

inline std::optional<Spread> roc_auc_spread(const std::vector<Run>& runs) {
  return spread_of(runs, &Metrics::roc_auc);
}
/// Of Goal::headline.
inline std::optional<Spread> test_spread(Goal goal, const std::vector<Run>& runs) {
  return goal.links() ? roc_auc_spread(runs) : spread_of(runs, &Metrics::metric);
}

}  // namespace cugat::cli
