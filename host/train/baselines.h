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

/// Unset if no node is held out, or if `on_progress` stopped it.
std::optional<Baselines> train_baselines(const Dataset& dataset, const TrainOptions& options);

}  // namespace cugat
