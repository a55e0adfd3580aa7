// Making a data set of any layout into one of links to predict.
#pragma once

#include "host/data/edge_cells.h"

namespace cugat {

/// Drops the labels, finds the sides, splits the edges and sets Level::links. Call it before the
/// edges' columns are encoded. `has_node_table` is whether a table lists the nodes.
void turn_to_links(EdgeCells& cells, bool has_node_table, const LoadOptions& options,
                   const Encoding& earlier, Dataset& dataset, Encoding& encoding);

}  // namespace cugat
