// What one pass of a model reads from device memory. It never changes, so runs share it.
#pragma once

#include <memory>
#include <vector>

#include "host/model/answers.h"
#include "host/model/batch_view.h"
#include "host/model/reach.h"

namespace cugat {

/// [nodes, padded label columns]: see BatchView::known_labels.
std::vector<float> training_labels(const Problem& problem, const std::vector<Index>& nodes);

/// A part of the data set: its edges and its inputs.
struct Subgraph {
  /// With `gradients`, the transposes are built too.
  Subgraph(Engine& engine, const Problem& problem, Part part, bool gradients);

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
struct Batch : BatchView {
  /// `rows` holds the number of rows that each layer reads, then that the last one writes.
  /// `scored_rows` may be empty.
  Batch(Engine& engine, const Problem& problem, std::shared_ptr<const Subgraph> on,
        const std::vector<Index>& rows, std::vector<Index> scored_rows);

  std::shared_ptr<const Subgraph> subgraph;
  std::vector<Index> scored;  ///< Host: the scored rows.
  Labels truth;               ///< Host: for those rows.
  Answers answers;

 private:
  LiveGraph keep(GraphPlan plan) { return {plans_.emplace_back(std::move(plan)).data().view}; }

  std::vector<GraphPlan> plans_;
};

}  // namespace cugat
