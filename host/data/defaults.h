// What a data set gets where its files are silent. Each function notes what it did.
#pragma once

#include <string>
#include <vector>

#include "cugat/dataset.h"

namespace cugat {

std::vector<std::string> degree_feature_names();

/// A constant, log(1 + incoming edges) and log(1 + outgoing edges).
void make_degree_features(Dataset& dataset);

/// Degrees would tell a model of links about the held-out edges.
void make_constant_feature(Dataset& dataset);

}  // namespace cugat
