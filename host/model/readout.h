// The head that follows a general model's last block: it gives logits for nodes, for graphs, or for
// pairs of nodes. It is a part of the model and its file, so it does not depend on a task.
#pragma once

#include "host/model/network.h"

namespace cugat {

/// Throws Error unless the rest of the model suits its readout.
void check_readout(const Model& model);

/// Adds the stages from the last block to the network's outputs.
void add_head(Network& network, const Model& model);

/// Whether the model gives a row for each graph, and not for each node.
bool pools(const Model& model);

/// Whether the model scores pairs by their nodes' rows. A training step then hides some links.
bool decodes_pairs(const Model& model);

/// The row of the labels and the split that a node belongs to: its graph's, or its own.
Index item_of(const Dataset& dataset, Index node);

}  // namespace cugat
