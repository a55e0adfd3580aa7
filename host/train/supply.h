// The data of a job whose batches are made on the device: whole graphs, a sample around some nodes
// or links, or the whole graph less the links that a step predicts. It never changes, so runs
// share it, and each has its own Feed.
#pragma once

#include <optional>

#include "cugat/trainer.h"
#include "host/model/batch.h"
#include "host/model/stage.h"
#include "host/model/stored_graph.h"

namespace cugat {

/// Whether the recipe trains on this data through a Supply.
inline bool needs_supply(const Dataset& dataset, const Recipe& recipe) {
  return dataset.level != Level::nodes || !recipe.fanout.empty();
}

/// A step's batch, once the builder's operations have run.
struct Feed {
  BatchView batch;
  Extent scored;                      ///< The first rows of the logits,
  const Index* first_item = nullptr;  ///< and, in validation, the place of the first among all.
};

class Supply {
 public:
  /// `judged` is the part of the data that validates.
  Supply(Engine& engine, const Problem& problem, const TrainOptions& options, Split judged);

  Index steps(Purpose purpose) const { return part(purpose).order.steps; }
  /// For all of the validation's items, in the order in which its steps take them.
  const Answers& validation_answers() const { return *validation_.answers; }
  Index validation_items() const { return validation_.order.items; }

  Feed feed(BatchBuilder& builder, Purpose purpose, const RunState* state,
            BatchFor when = BatchFor::this_step) const;

  /// Whether a step gathers rows from host memory.
  bool reads_host() const { return edges_.on_host() || (nodes_ && nodes_->on_host()); }
  /// Null if they are not gathered.
  StoredMatrix* features() { return nodes_ ? &nodes_->widest() : nullptr; }
  /// How many rows each node is a source of, which is about how often it is gathered.
  std::span<const Index> uses() const { return edges_.graph().column_lengths; }

 private:
  /// The nodes, graphs or pairs that an epoch deals out.
  struct Items {
    BatchOrder order;
    Buffer<Index> ids;
    std::optional<Answers> answers;
  };

  const Items& part(Purpose purpose) const {
    return purpose == Purpose::train ? training_ : validation_;
  }
  void store_links(Engine& engine, const Problem& problem, const Links& links, Split judged);
  void store_graphs(Engine& engine, const Dataset& dataset);

  Index* deal_items(BatchBuilder& builder, const Items& items, const BatchOrder& order,
                    BatchView& batch) const;
  Index* deal_links(BatchBuilder& builder, const BatchOrder& order, BatchView& batch) const;
  void add_graphs(BatchBuilder& builder, const Index* graphs, Extent count, bool training,
                  BatchView& batch) const;

  Supply(Engine& engine, const Problem& problem, const TrainOptions& options, Split judged,
         const Links& trained);

  Level level_;
  Recipe recipe_;
  StoredEdges edges_;
  std::optional<StoredNodes> nodes_;
  Items training_, validation_;

  // For graphs.
  Buffer<Index> graph_offsets_;
  RowLengths graph_nodes_, graph_edges_;

  // For links.
  PickLinks links_;
  Buffer<Index> link_offsets_, link_highs_, link_sources_, link_targets_, target_offsets_,
      graph_of_;
  Buffer<Ways> link_ways_;
  std::optional<Batch> whole_;  ///< In place of `nodes_`, if there is no fan-out.
  Buffer<Index> entry_rows_;
  Buffer<Index> row_of_node_;  ///< Empty unless `whole_` is renumbered. Pairs are drawn as nodes.
};

}  // namespace cugat
