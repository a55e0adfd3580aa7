#pragma once

#include "host/tasks/prediction_task.h"

namespace cugat {

/// The model that these options make of the task's data, with its sizes but no tensors. Throws
/// Error for bad options, or data with nothing to learn from.
Model specify_model(const PredictionTask& task, const TrainOptions& options);

/// The layers of a recipe of the paper's model.
std::vector<Layer> layers_of(const Recipe& recipe, Index features, Index outputs);

}  // namespace cugat
