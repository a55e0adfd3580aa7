// Two-sided graphs, whose edges all run from one set of nodes to another, as from users to items.
#pragma once

#include "host/data/reading.h"

namespace cugat {

/// Checks tables whose header names two things. Throws Error if their ids overlap and nothing says
/// that these are the same nodes, or if the rows look like records and not like edges.
void refuse_doubtful_kinds(const Reading& reading);

/// Fills Dataset::sides if the graph is two-sided. Where nothing else describes the nodes, an id
/// that both sides have becomes two nodes.
void find_sides(Reading& reading);

}  // namespace cugat
