// How the test scores of several runs vary.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include <functional>
#include "cugat/trainer.h"

namespace cugat {

struct Spread {
  double mean = 0.0;
  double deviation = 0.0;  ///< The sample's, or 0 for one run.
};

/// Over the runs that have the figure; unset if none has.
template <class Figure>
std::optional<Spread> spread_of(const std::vector<Run>& runs, Figure figure) {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (!run.test) continue;
    if (const std::optional<double> value = std::invoke(figure, *run.test))
      values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  double sum = 0, squares = 0;
  for (const double value : values) sum += value;
  for (const double value : values) squares += std::pow(value - sum / count, 2);
  return Spread{sum / count, std::sqrt(squares / std::max(count - 1, 1.0))};
}

}  // namespace cugat
