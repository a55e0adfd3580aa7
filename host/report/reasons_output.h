// Importances and explanations, as lines of the summary and as JSON.
#pragma once

#include <span>

#include "host/config/values.h"
#include "host/report/console.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

void print_importances(const Importances& importances, const PredictionTask& task,
                       Console& console);
void print_explanations(std::span<const Explanation> explanations, const Model& model,
                        Console& console);

// Each adds its key, unless there is nothing to say.
void add_importances(const Importances& importances, Json& object);
void add_explanations(std::span<const Explanation> explanations, Json& object);

}  // namespace cugat
