// An order of a graph's nodes in which neighbours lie together, so that a row's gathers find in the
// cache what the rows before it have read.
#pragma once

#include <vector>

#include "kernels/base/runtime/engine.h"

namespace cugat {

/// The rows of a smaller graph fit in a cache in any order.
inline bool is_too_small_to_order(const CooView& graph) {
  return graph.targets < 1 << 16 || graph.edges < 1 << 18;
}

// A `graph` is in the engine's memory, has as many sources as targets, and has its indices
// in range. The result is the node at each place, and is the same on every back end. A checkpoint
// relies on that: to change the order is to change how such a run resumes.

/// The nodes by cluster, the clusters by the clusters of those, and so on.
std::vector<Index> clustered_order(Engine& engine, const CooView& graph);

/// That order where it pays. Empty if the graph is small, if most of its edges already join near
/// numbers, or if the clusters bring few more together.
std::vector<Index> better_order(Engine& engine, const CooView& graph);
/// The same for edges in host memory.
std::vector<Index> better_order(Engine& engine, const Coo& edges);

/// The place of each node in an order.
std::vector<Index> places_in(const std::vector<Index>& order);

}  // namespace cugat
