// The order of the ids. Random draws follow it, so that no result depends on the order of the rows.
#pragma once

#include <optional>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

/// The nodes by the length of their ids and then by their bytes, so that whole numbers rise.
std::vector<Index> nodes_by_id(const Dataset& dataset);

/// A copy with its nodes and its graphs in that order. Unset if they are so already, or if the data
/// is large: a copy would then be costly, and the order of its rows may well suit the cache.
std::optional<Dataset> sorted_by_id(const Dataset& dataset);

}  // namespace cugat
