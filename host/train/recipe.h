#pragma once

#include <vector>

#include "cugat/trainer.h"

namespace cugat {

/// Throws Error for an option out of range.
void check(const TrainOptions& options);

/// The most graphs, seeds or links in a step.
Index batch_size_of(const Recipe& recipe, Level level);

/// Gives the recipe a fan-out. Settings that are still those of `general_recipe` become ones that
/// suit many steps an epoch. Several numbers set the depth. One number serves every layer, none
/// asks for the usual fan-out, and a depth that nobody chose is then at most 3.
void use_sampling(Recipe& recipe, const Dataset& dataset, std::vector<Index> fanout);

/// Gives the options the usual fan-out, unless they have one or sampling could not save memory.
/// Returns whether it did.
bool fall_back_on_sampling(TrainOptions& options, const Dataset& dataset);

/// Whether there are two classes, and the nodes that decide when to stop have both.
bool has_roc_auc(const Dataset& dataset);

/// The recipe's layers, with their sizes only.
std::vector<Layer> layer_sizes(const Recipe& recipe, Index features, Index outputs);

}  // namespace cugat
