// Seeded directed graphs whose rows and columns have power-law lengths.
#pragma once

#include <optional>
#include <string>

#include "cugat/graph.h"

namespace cugat::bench {

/// Where a row finds nine tenths of its sources. The others come from the whole graph.
enum class Locality {
  none,
  communities,  ///< In its own community, a run of 64 to 32,768 nodes.
  band,         ///< Among the nodes within 10,000 of its own number.
};

struct PowerLaw {
  Index nodes = 0;
  Index edges = 0;
  Index longest_row = 0;
  Locality locality = Locality::none;
  bool shuffled = false;  ///< The same graph under random node numbers, which hide its locality.
};

/// Reads a name such as `arxiv-shape` or `powerlaw:NODES:EDGES:LONGEST_ROW`, which may go on with
/// `-communities` or `-band`, and then with `-shuffled`. Empty for any other kind of name; throws
/// Error for sizes that no graph has.
std::optional<PowerLaw> parse_power_law(const std::string& name);

/// Exactly that many edges, with no duplicates. Each row's sources rise. A node's number says
/// nothing of its degree.
Csr generate(const PowerLaw& law);

/// The graph in which node i is the old `order[i]`. Each row's sources rise.
Csr renumbered(const Csr& graph, const std::vector<Index>& order);

/// `count` copies of the graph, with no edge between two of them.
Csr side_by_side(const Csr& graph, Index count);

}  // namespace cugat::bench
