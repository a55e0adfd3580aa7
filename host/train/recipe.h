// Adapting a recipe to sampled steps. `default_recipe` and `general_recipe` are in cugat/trainer.h.
#pragma once

#include <vector>

#include "cugat/trainer.h"

namespace cugat {

/// Gives the recipe a fan-out. Settings that are still those of `general_recipe` become ones that
/// suit many steps an epoch. Several numbers set the depth. One number serves every layer, none
/// asks for the usual fan-out, and a depth that nobody chose is then at most 3.
void use_sampling(Recipe& recipe, const Dataset& dataset, std::vector<Index> fanout);

/// Gives the options the usual fan-out, unless they have one or sampling could not save memory.
/// Returns whether it did.
bool fall_back_on_sampling(TrainOptions& options, const Dataset& dataset);

}  // namespace cugat
