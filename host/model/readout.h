// What a model gives logits for: nodes, graphs or pairs of nodes. That is a part of the model and
// its file, so it does not depend on a task.
#pragma once

#include "cugat/model.h"
#include "kernels/base/links/pair_features.h"

namespace cugat {

/// Throws Error unless the rest of the model suits its readout.
void check_readout(const Model& model);

/// Whether the model gives a row for each graph, and not for each node.
bool pools(const Model& model);

/// Whether the model scores pairs by their nodes' rows. A training step then hides some links.
bool decodes_pairs(const Model& model);

/// Whether it scores them by a network on their pair features, and not by a dot product.
bool is_ranker(const Model& model);

/// The features that a ranker reads.
PairLayout pair_layout(const Model& model);

/// The row of the labels and the split that a node belongs to: its graph's, or its own.
Index item_of(const Dataset& dataset, Index node);

}  // namespace cugat
