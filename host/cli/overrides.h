// Laying the flags that were given over some settings.
#pragma once

#include "cugat/trainer.h"
#include "host/cli/flags.h"

namespace cugat::cli {

/// The flag that only the general model has, if one is given; else null.
const char* general_flag(const RecipeFlags& flags);

/// Throws UsageError if the flags do not suit the recipe's kind of model, or one another.
void apply(const RecipeFlags& flags, const Dataset& dataset, Recipe& recipe);
void apply(const PreprocessingFlags& flags, Preprocessing& preprocessing);
void apply(const ExecutionFlags& flags, Execution& execution);

}  // namespace cugat::cli
