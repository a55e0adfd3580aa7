// Seeded data for the workloads. Nothing here starts a thread.
#pragma once

#include "cugat/dataset.h"

namespace cugat::autotune {

/// Both ends of an edge favour a few hubs, and half of the sources lie near their target.
Coo skewed_graph(Index nodes, Index edges);

/// Seven classes on such a graph, which its edges and its features both reveal. `nonzeros` is the
/// number in each row of sparse features, or 0 for dense ones.
Dataset labelled_graph(Index nodes, Index edges, Index features, Index nonzeros);

/// Multiples of 1/64 in [-1, 1), which bf16 holds exactly.
std::vector<float> uniform_values(std::size_t count, std::uint64_t seed);

}  // namespace cugat::autotune
