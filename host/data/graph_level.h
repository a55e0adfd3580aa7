// Making a data set of nodes into one of whole graphs.
#pragma once

#include "cugat/dataset.h"

namespace cugat {

/// Sorts the nodes by their graphs, leaves out the graphs that have none, and sets Level::graphs.
/// The labels and the split are those of `graphs`, which has a row for each of the graph ids as
/// they were. What it lacks is taken from the nodes, which must then agree within each graph.
void raise_to_graphs(Dataset& dataset, const Dataset& graphs = {});

}  // namespace cugat
