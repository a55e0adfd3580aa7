// What the summary and the JSON say of calibration, intervals, ensembles and refitting.
#pragma once

#include "host/config/values.h"
#include "host/report/console.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// The lines that follow the test's.
void print_trust(const FitResult& fit, const PredictionTask& task, Console& console);
void print_trust(const PredictResult& result, Console& console);

/// Adds the keys `calibration`, `ensemble` and `refitted`, where the model has those.
void add_trust(Json& object, const Model& model);

}  // namespace cugat
