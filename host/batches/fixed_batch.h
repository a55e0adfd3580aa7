// A batch that lies in device memory and never changes, so that runs can share it.
#pragma once

#include <memory>
#include <vector>

#include "host/batches/device_labels.h"
#include "host/batches/reach.h"
#include "host/model/batch_view.h"

namespace cugat {

/// [nodes, padded label columns]: see BatchView::known_labels.
std::vector<float> training_labels(const PreparedData& prepared, const std::vector<Index>& nodes);

/// A Subgraph on the device: its edges and its inputs.
struct DeviceGraph {
  /// With `gradients`, the transposes are built too.
  DeviceGraph(Engine& engine, const PreparedData& prepared, Subgraph part, bool gradients);

  std::vector<Index> nodes;  ///< Host: the data set's node in each row.
  std::shared_ptr<const Topology> topology;
  Buffer<float> edge_weights;                     ///< [edges], unless the attention is learned.
  Buffer<float> inputs;                           ///< [rows, padded inputs], or the non-zero ones.
  std::shared_ptr<const Topology> input_pattern;  ///< Set if the inputs are sparse.
  Buffer<float> transposed_inputs;  ///< The non-zero ones again, in the order of its transpose.
  /// [edges, edge_input_count], in the order of the incoming adjacency's entries.
  Buffer<float> edge_inputs;
  Buffer<float> known_labels;
};

/// The rows of a subgraph that each layer computes, and the nodes that are scored.
struct FixedBatch : BatchView {
  /// `rows` holds the number of rows that each layer reads, then that the last one writes.
  /// `scored_rows` may be empty.
  FixedBatch(Engine& engine, const PreparedData& prepared, std::shared_ptr<const DeviceGraph> on,
             const std::vector<Index>& rows, std::vector<Index> scored_rows);

  std::shared_ptr<const DeviceGraph> subgraph;
  std::vector<Index> scored;  ///< Host: the scored rows.
  Labels labels;              ///< Host: for those rows.
  DeviceLabels device_labels;

 private:
  LiveGraph keep(GraphPlan plan) { return {plans_.emplace_back(std::move(plan)).data().view}; }

  std::vector<GraphPlan> plans_;
};

}  // namespace cugat
