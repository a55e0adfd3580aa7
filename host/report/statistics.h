// Figures that the commands derive from a data set or a result.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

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

inline Index row_length(const Csr& graph, Index node) {
  return graph.row_offsets[node + 1] - graph.row_offsets[node];
}

// An item is a node or a graph.
std::span<const float> logits_of(const Prediction& prediction, Index item);
Index predicted_class(const Prediction& prediction, Index item);
std::vector<double> class_probabilities(const Prediction& prediction, Index item);

inline double probability_of(double logit) { return 1 / (1 + std::exp(-logit)); }

}  // namespace cugat
