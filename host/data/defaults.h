// What a data set gets where its files are silent. Each function notes what it did.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

std::vector<std::string> degree_feature_names();

/// A constant, log(1 + incoming edges) and log(1 + outgoing edges).
void make_degree_features(Dataset& dataset);

/// Splits the labelled nodes 60/20/20: by whole graphs if there are enough, else within each class.
/// The data set must be valid.
void make_split(Dataset& dataset, std::uint64_t seed);

void remove_unlabelled_from_split(Dataset& dataset);

}  // namespace cugat
