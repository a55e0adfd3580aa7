// Hashes of what a node or a graph holds, which no id and no order changes.
#pragma once

#include <cstdint>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// For each graph, of its shape and the features of its nodes and edges, by Weisfeiler-Leman
/// refinement. It reads the first `columns` features of the nodes. Only with `as_listed` do the
/// directions and the repeats of the edges count.
std::vector<std::uint64_t> hash_graphs(const Dataset& dataset, Index columns, bool as_listed);

/// For each node or graph, of its features and its label. A node that has only the constant feature
/// is known by its neighbourhood.
std::vector<std::uint64_t> hash_items(const Dataset& dataset);

}  // namespace cugat
