// What one pass reads of a batch, as device pointers. A BatchSource gives these.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "kernels/base/batching/gather.h"
#include "kernels/base/batching/live_graph.h"
#include "kernels/base/links/ranking_loss.h"
#include "kernels/base/training/metrics.h"

namespace cugat {

/// Which rows belong to which of a batch's graphs. A graph's rows are together.
struct GraphMembers {
  LiveGraph graph;                  ///< A target for each graph, whose entries are its rows.
  const Index* offsets = nullptr;   ///< [graphs + 1]
  const Index* graph_of = nullptr;  ///< [rows], for a backward pass.
};

/// What a training step of a ranker of links adds to its batch.
struct RankingBatch {
  SoftmaxLoss softmax;  ///< The pass adds the arrays that these two write.
  ScorerLoss scorer;
  Walks walks;  ///< From the step's queries.
};

class TablePlan;

/// What a batch of related tables adds. Its layers are graphs of slots.
struct TableBatch {
  const TablePlan* plan = nullptr;
  float* features = nullptr;  ///< The dense inputs: see DescribeRows.
  float* context = nullptr;
};

struct BatchView {
  Extent input_rows;
  Index input_budget = std::numeric_limits<Index>::max();
  const float* inputs = nullptr;  ///< [rows, padded inputs], or the values of `sparse_inputs`.
  std::optional<LiveGraph> sparse_inputs;
  const float* transposed_inputs = nullptr;  ///< Optional: those values in the transpose's order.
  /// [rows, padded label columns], if the model reads labels. Only training nodes' are not zero.
  const float* known_labels = nullptr;
  bool shows_labels = false;

  /// A layer's rows and edges are the first of the layer before.
  std::vector<LiveGraph> layers;
  const float* edge_inputs = nullptr;   ///< [edges, edge_input_count]
  const float* edge_weights = nullptr;  ///< [edges], unless the attention is learned.

  GraphMembers members;              ///< For pooling.
  Index pairs = 0;                   ///< For the decoder of links.
  const Index* pair_ends = nullptr;  ///< [pairs, 2] rows.
  std::optional<RankingBatch> ranking;
  std::optional<TableBatch> tables;

  // These operations come with their labels. The pass adds the logits and the schedule.
  Loss loss;
  Validate validation;
  Index negatives = 0;  ///< The scored rows of class 0.
  /// If validation has several batches, each only stores its logits. The pass adds the input.
  std::optional<StoreRows> stored_logits;

  /// Whether only the device knows some of its sizes.
  bool has_live_sizes() const {
    const auto is_live = [](const LiveGraph& layer) { return layer.live_edges != nullptr; };
    return input_rows.end != nullptr || std::ranges::any_of(layers, is_live);
  }

  RowCount computed_inputs() const { return {input_rows.capacity, input_rows.end, input_budget}; }

  /// The batch with a GPU's work bounded: kernels stop at the live rows, and cuBLAS multiplies
  /// `budget_of(live)` rows, where `live` points to a count of rows on the device.
  template <class Budget>
  BatchView bounded(const Budget& budget_of) const {
    const auto bound = [&](Rows& rows, const Index* live) {
      rows.work.live = live;
      rows.work.budget = budget_of(live);
    };
    BatchView batch = *this;
    batch.input_budget = budget_of(input_rows.end);
    if (sparse_inputs) bound(batch.sparse_inputs->view.incoming, sparse_inputs->live_targets);
    for (LiveGraph& layer : batch.layers) {
      bound(layer.view.incoming, layer.live_targets);
      bound(layer.view.outgoing, layer.live_sources);
    }
    return batch;
  }

  /// The batch with its capacities cut to the live sizes, which only the CPU can read.
  BatchView fitted() const {
    BatchView exact = *this;
    exact.input_rows = {input_rows.live()};
    if (sparse_inputs) exact.sparse_inputs = sparse_inputs->fitted();
    for (LiveGraph& layer : exact.layers) layer = layer.fitted();
    exact.members.graph = members.graph.fitted();
    return exact;
  }
};

}  // namespace cugat
