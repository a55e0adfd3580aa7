// Batches that lie in device memory and never change, so that runs can share them.
#pragma once

#include <memory>
#include <vector>

#include "cugat/trainer.h"
#include "host/batches/batch_source.h"
#include "host/batches/reach.h"

namespace cugat {

/// The nodes' BatchView::known_labels. A class is one-hot; other targets are followed by a 1 for
/// each that is present. Only PreparedData::shown_labels are read.
std::vector<float> labels_as_inputs(const PreparedData& prepared, const std::vector<Index>& nodes);

/// A Subgraph on the device: its edges and its inputs.
struct DeviceGraph {
  /// With `gradients`, the transposes are built too.
  DeviceGraph(Engine& engine, const PreparedData& prepared, Subgraph subgraph, bool gradients);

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
  /// `rows` holds the number of rows that each layer reads, then that the last one writes. If it
  /// is empty, every layer computes all rows. `scored_rows` may be empty too.
  FixedBatch(Engine& engine, const PreparedData& prepared, std::shared_ptr<const DeviceGraph> on,
             std::vector<Index> rows = {}, std::vector<Index> scored_rows = {});
  /// A batch whose every layer computes all the rows, and which scores none.
  FixedBatch(Engine& engine, const PreparedData& data, Subgraph graph, bool gradients)
      : FixedBatch(engine, data,
                   std::make_shared<DeviceGraph>(engine, data, std::move(graph), gradients)) {}

  /// Takes the labels that `prepared` now shows, in place of the subgraph's.
  void show_labels(Engine& engine, const PreparedData& prepared);

  std::shared_ptr<const DeviceGraph> subgraph;
  std::vector<Index> scored;  ///< Host: the scored rows.
  Labels labels;              ///< Host: for those rows.
  DeviceLabels device_labels;

 private:
  LiveGraph keep(GraphPlan plan) { return {plans_.emplace_back(std::move(plan)).data().view}; }

  std::vector<GraphPlan> plans_;
  Buffer<float> other_labels_;
};

/// The batches of labelled nodes with no sampling: the whole graph, or a few graphs at a time. Each
/// is cut down to the rows that can reach its scored nodes.
class FixedBatches final : public BatchSource {
 public:
  /// `validating` is the part of the data that validates.
  FixedBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
               Split validating);

  bool fixed() const override { return true; }
  Index steps(Purpose purpose) const override {
    return purpose == Purpose::train ? static_cast<Index>(training.size()) : 1;
  }
  BatchView batch(BatchBuilder& /*builder*/, const BatchRequest& request) const override {
    return request.purpose == Purpose::train ? training[request.number] : *validation;
  }

  std::vector<FixedBatch> training;
  std::optional<FixedBatch> validation;
};

}  // namespace cugat
