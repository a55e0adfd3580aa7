// The recipes that have names, and what a recipe leaves open. `preset` is in cugat/trainer.h.
#pragma once

#include "cugat/trainer.h"

namespace cugat {

/// The most graphs, seed nodes or links in a step; 0 if it takes all the data.
Index batch_size_of(const Recipe& recipe, Level level);

/// `recipe`, with the model's architecture and preprocessing.
Recipe recipe_of(const Model& model, Recipe recipe = {});

}  // namespace cugat
