// Making a data set of any layout into one of links to predict.
#pragma once

#include "host/data/columns/edge_cells.h"
#include "host/data/read_options.h"

namespace cugat {

/// Drops the labels, finds the sides, reads any split of the edges, sets the unlinked pairs apart
/// and sets Level::links. Call it before the edges' columns are encoded. `has_node_table` is
/// whether a table lists the nodes.
void turn_to_links(EdgeCells& cells, bool has_node_table, const ReadOptions& options,
                   const Encoding& earlier, Dataset& dataset, Encoding& encoding);

/// For a table that is converted for another task: the split of its edges, if they have one. Says
/// in `encoding` if the folder will lack anything else that links need.
std::vector<Split> study_for_links(EdgeCells cells, const ReadOptions& options, Encoding& encoding);

}  // namespace cugat
