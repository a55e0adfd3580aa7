// Graphs whose edges all run from one kind of node to another, such as from users to items.
#pragma once

#include <string>

#include "cugat/dataset.h"
#include "host/data/encoding.h"

namespace cugat {

/// The side that a column called "userId" or "product" holds, or none.
Side side_named(const std::string& column);

/// Whether two columns' names, such as "cited" and "citing", say that the first is the target.
bool names_target_first(const std::string& first, const std::string& second);

/// Fills Dataset::sides if the graph is two-sided. If `ids_are_free`, no table describes the nodes,
/// so an id that both sides have can become two nodes.
void find_sides(bool ids_are_free, const LoadOptions& options, const Encoding& earlier,
                Dataset& dataset, Encoding& encoding);

}  // namespace cugat
