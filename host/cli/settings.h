// What to train, from the flags and from the data, a preset, a model or a checkpoint.
#pragma once

#include "cugat/trainer.h"
#include "host/cli/flags.h"
#include "host/cli/overrides.h"

namespace cugat::cli {

/// `recipe`, with the model's architecture and preprocessing.
Recipe recipe_of(const Model& model, Recipe recipe = {});

/// Whether the data gets the general model if no option names one. The paper's own kinds do not.
bool is_usually_general(const DataFlags& flags);

/// The command's data flags, with the edges' features asked for if a new model is to read them.
DataFlags training_data(const TrainCommand& command);

/// The grid of --tune, with each setting that a flag names held at the flag's value.
std::vector<Recipe> recipes_to_tune(const TrainCommand& command, const Dataset& dataset);

/// Everything but the callbacks. `initial` is the model of --init.
TrainOptions train_options(const TrainCommand& command, const Dataset& dataset,
                           std::optional<Model> initial);

}  // namespace cugat::cli
