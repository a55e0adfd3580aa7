// Graphs in host memory, in three forms, and the conversions among them.
#pragma once

#include <cstdint>
#include <vector>

#include "cugat/export.h"

namespace cugat {

/// Numbers nodes and edges, so a graph has fewer than 2^31 of each. Products of these, such as
/// nodes x heads x width, are 64-bit everywhere.
using Index = std::int32_t;

/// A fan-out that takes every neighbour.
inline constexpr Index kAllNeighbours = -1;

/// Coordinate form: edge e runs from `sources[e]` to `targets[e]`.
struct Coo {
  Index nodes = 0;
  std::vector<Index> sources;
  std::vector<Index> targets;

  bool operator==(const Coo&) const = default;
};

/// Compressed rows. A row is a target: the edges into node i come from
/// `sources[row_offsets[i]]` up to, but not including, `sources[row_offsets[i + 1]]`.
struct Csr {
  std::vector<Index> row_offsets{0};
  std::vector<Index> sources;

  Index nodes() const { return static_cast<Index>(row_offsets.size() - 1); }
  bool operator==(const Csr&) const = default;
};

/// List of lists (LIL): element i holds the sources of the edges into node i.
using AdjacencyLists = std::vector<std::vector<Index>>;

// The conversions keep duplicates, loops and the order of each target's edges. They throw Error
// for an index outside the graph or offsets that do not rise from 0 to the number of edges.
CUGAT_EXPORT Csr to_csr(const Coo& graph);
CUGAT_EXPORT Csr to_csr(const AdjacencyLists& graph);
CUGAT_EXPORT Coo to_coo(const Csr& graph);
CUGAT_EXPORT Coo to_coo(const AdjacencyLists& graph);
CUGAT_EXPORT AdjacencyLists to_adjacency_lists(const Coo& graph);
CUGAT_EXPORT AdjacencyLists to_adjacency_lists(const Csr& graph);

}  // namespace cugat
