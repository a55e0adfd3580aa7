// What one pass of a model reads from device memory. It never changes, so runs share it.
#pragma once

#include <memory>
#include <vector>

#include "host/model/answers.h"
#include "host/model/reach.h"

namespace cugat {

/// A part of the data set: its edges and its inputs.
struct Subgraph {
  /// With `gradients`, the transposes are built too.
  Subgraph(Engine& engine, const Problem& problem, Part part, bool gradients);

  std::vector<Index> nodes;  ///< Host: the data set's node in each row.
  std::shared_ptr<const Topology> topology;
  Buffer<float> edge_weights;                     ///< [edges], unless the attention is learned.
  Buffer<float> inputs;                           ///< [rows, padded inputs], or the non-zero ones.
  std::shared_ptr<const Topology> input_pattern;  ///< Set if the inputs are sparse.
  /// [edges, edge_input_count], in the order of the incoming adjacency's entries.
  Buffer<float> edge_inputs;
  /// [rows, padded label columns], if the model reads labels. Only training nodes' are not zero.
  Buffer<float> known_labels;
};

/// The rows of a subgraph that each layer computes, and the nodes that are scored.
struct Batch {
  /// `rows` holds the number of rows that each layer reads, then that the last one writes.
  /// `scored_rows` may be empty.
  Batch(Engine& engine, const Problem& problem, std::shared_ptr<const Subgraph> on,
        const std::vector<Index>& rows, std::vector<Index> scored_rows);

  bool shows_labels() const { return subgraph->known_labels.size() > 0; }

  std::shared_ptr<const Subgraph> subgraph;
  Index input_rows;
  std::vector<GraphPlan> layers;
  std::optional<GraphPlan> sparse_inputs;

  std::vector<Index> scored;  ///< Host: the scored rows.
  Truth truth;                ///< Host: for those rows.
  Answers answers;
};

}  // namespace cugat
