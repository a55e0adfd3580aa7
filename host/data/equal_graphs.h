// Finding the graphs that a model cannot tell apart.
#pragma once

#include <cstdint>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// For each graph, a hash of its shape and of the features of its nodes and edges, by
/// Weisfeiler-Leman refinement. No id, order, direction or repeat changes it.
std::vector<std::uint64_t> hash_graphs(const Dataset& dataset);

}  // namespace cugat
