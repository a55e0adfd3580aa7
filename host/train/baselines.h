// What the same split gives without the graph, so that a user sees what the graph added.
#pragma once

#include "cugat/trainer.h"

namespace cugat {

/// Scores of the test nodes, or failing those of the validation nodes.
struct Baselines {
  Split split = Split::test;
  Metrics constant;  ///< Of the training nodes' commonest class, or their mean.
  Metrics no_graph;  ///< Of the same recipe and seed, with no edges.
};

/// The two usual heuristics for links, from the training edges, on the pairs that score a model.
/// In a two-sided graph they count paths of three edges, as two nodes there share no neighbour.
/// Only Metrics::nodes, ::roc_auc, ::average_precision, ::mrr and ::hits are set.
struct LinkBaselines {
  Split split = Split::test;
  Metrics common_neighbours;
  Metrics adamic_adar;
};

/// Unset if no link between seen nodes is held out. `by_id` is Model::draws_by_id.
std::optional<LinkBaselines> link_baselines(const Dataset& dataset, bool directed, bool by_id);

/// For nodes and graphs. Unset if no node is held out, or if `on_progress` stopped it.
std::optional<Baselines> train_baselines(const Dataset& dataset, const TrainOptions& options);

}  // namespace cugat
