// Where to draw the nodes of a small graph.
#pragma once

#include <vector>

#include "cugat/graph.h"

namespace cugat {

struct Spot {
  double x = 0, y = 0;
};

/// Spots within a `width` by `height` box, whose distances follow those in the graph. It takes time
/// cubic in the nodes.
std::vector<Spot> place_nodes(const Coo& graph, double width, double height);

}  // namespace cugat
