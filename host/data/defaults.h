// What a data set gets where its files are silent.
#pragma once

#include "cugat/dataset.h"
#include "host/io/made_features.h"

namespace cugat {

/// Gives each node a 1, and notes that. Whatever follows from the edges is left to the model, which
/// knows their direction and which of them are held out.
void make_constant_feature(Dataset& dataset);

}  // namespace cugat
