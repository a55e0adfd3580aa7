// What to train, from the options and from the data, a preset, a model or a checkpoint.
#pragma once

#include "host/config/given_options.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Whether the options, or else the kind of data, choose the general model over the paper's.
bool is_general(const Settings& settings, const GivenOptions& given);

/// The grid of --tune, with each setting that an option names held at that value.
std::vector<Recipe> recipes_to_tune(const GivenOptions& given, const PredictionTask& task);

/// Everything but the callbacks. `initial` is the model of --init.
TrainOptions train_options(const Settings& settings, const GivenOptions& given,
                           const Dataset& dataset, std::optional<Model> initial);

}  // namespace cugat
