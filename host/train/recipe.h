#pragma once

#include <vector>

#include "cugat/trainer.h"

namespace cugat {

/// Throws Error for an option out of range.
void check(const TrainOptions& options);

/// Whether there are two classes, and the nodes that decide when to stop have both.
bool has_roc_auc(const Dataset& dataset);

/// The recipe's layers, with their sizes only.
std::vector<Layer> layer_sizes(const Recipe& recipe, Index features, Index outputs);

}  // namespace cugat
