// Matching a data set's nodes with those for which a model has learned a vector.
#pragma once

#include <vector>

#include "cugat/model.h"

namespace cugat {

/// For each node, which of the model's vectors is its own, or -1. Empty if the model has none.
std::vector<Index> vector_places(const Dataset& dataset, const Preprocessing& preprocessing);

}  // namespace cugat
