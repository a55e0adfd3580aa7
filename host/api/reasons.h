// The reasons that `fit` gives: see docs/reasons.md.
#pragma once

#include "host/config/option.h"
#include "host/report/console.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Adds to a finished training the warnings about its test and, on the `first` split, about the
/// columns, and then measures the importances. An interruption or a failure only leaves a note.
void find_reasons(const Settings& settings, const PredictionTask& task, bool first,
                  TrainResult& result, Console& console, Importances& importances);

}  // namespace cugat
