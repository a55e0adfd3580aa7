// Holding out edges, for Level::links. All edges between two nodes fall in one part, and a self
// loop in none.
#pragma once

#include <cstdint>
#include <string>

#include "host/data/columns/edge_cells.h"
#include "host/data/read_options.h"

namespace cugat {

/// Fills Dataset::edge_split from a column of the edges, if one holds a split. `column` is the name
/// that an option or the earlier encoding gives it, or empty.
void read_edge_split(EdgeCells& cells, const std::string& column, const ReadOptions& options,
                     Dataset& dataset);

/// Gives the edges between two nodes the last of their parts, and notes where they had several.
void unify_edge_split(Dataset& dataset);

/// Holds out 5% of the pairs for validation and 10% for test, less those without which a node would
/// have no training edge. The choice follows from the seed and the ids, whatever their order.
/// Returns a digest of it. `old_split` is as in Encoding.
std::string make_edge_split(Dataset& dataset, std::uint64_t seed, bool old_split);

}  // namespace cugat
