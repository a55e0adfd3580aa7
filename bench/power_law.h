// Seeded directed graphs whose rows and columns have power-law lengths.
#pragma once

#include <optional>
#include <string>

#include "cugat/graph.h"

namespace cugat::bench {

struct PowerLaw {
  Index nodes = 0;
  Index edges = 0;
  Index longest_row = 0;
};

/// Reads a name such as `arxiv-shape` or `powerlaw:NODES:EDGES:LONGEST_ROW`. Empty for any other
/// kind of name; throws Error for sizes that no graph has.
std::optional<PowerLaw> parse_power_law(const std::string& name);

/// Exactly that many edges, with no duplicates. Each row's sources rise. Node numbers are shuffled,
/// so there is no locality.
Csr generate(const PowerLaw& law);

/// `count` copies of the graph, with no edge between two of them.
Csr side_by_side(const Csr& graph, Index count);

}  // namespace cugat::bench
