// Splitting the labelled nodes or graphs. Each function needs a valid data set, and notes what it
// did. Classes are stratified, and the nodes of enough graphs are dealt out by whole graphs.
#pragma once

#include <cstdint>
#include <string>

#include "cugat/dataset.h"

namespace cugat {

/// 60/20/20 of the nodes, or 80/10/10 of the graphs.
void make_split(Dataset& dataset, std::uint64_t seed);

/// Tests on the fold `index`, and validates on a fifth of the other nodes, or a tenth of the other
/// graphs. There must be a labelled one for each fold.
void make_fold(Dataset& dataset, int folds, int index, std::uint64_t seed);

void remove_unlabelled_from_split(Dataset& dataset);

/// Of the ids and their parts.
std::string digest_of_split(const Dataset& dataset);

}  // namespace cugat
