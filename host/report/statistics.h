// Statistics that the commands derive from a data set or a result.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <functional>
#include "cugat/trainer.h"

namespace cugat {

struct DataStatistics {
  Index graphs = 1;
  Index smallest_graph = 0, median_graph = 0, largest_graph = 0;  ///< In nodes.
  std::int64_t nonzeros = 0;
  std::int64_t labelled = 0;
  std::vector<std::int64_t> class_sizes;  ///< Of each class or label; empty for regression.
  Preprocessing preprocessing;
  std::int64_t edges_with_loops = 0;  ///< After preprocessing, which gives each node one loop.
  Index longest_row = 0;
};
DataStatistics measure(const Dataset& dataset, const Preprocessing& preprocessing, int threads);

// An item is a node or a graph.
std::span<const float> logits_of(const Prediction& prediction, Index item);
Index predicted_class(const Prediction& prediction, Index item);
/// Whether one of several labels is predicted.
bool has_label(const Prediction& prediction, Index item, Index label);
std::vector<double> class_probabilities(const Prediction& prediction, Index item);

inline double probability_of(double logit) { return 1 / (1 + std::exp(-logit)); }

struct Spread {
  double mean = 0.0;
  double deviation = 0.0;  ///< The sample's, or 0 for one run.
};

/// The spread of a test metric over the runs that have it; unset if none has.
template <class Getter>
std::optional<Spread> spread_of(const std::vector<Run>& runs, Getter metric) {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (!run.test) continue;
    if (const std::optional<double> value = std::invoke(metric, *run.test))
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
