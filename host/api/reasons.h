// The reasons that `fit` and `predict` give: see docs/reasons.md.
#pragma once

#include "host/config/option.h"
#include "host/report/console.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Adds to a finished training the warnings about its test and, on the `first` split, about the
/// columns, and then measures the importances. An interruption or a failure only leaves a note.
void find_reasons(const Settings& settings, const PredictionTask& task, bool first,
                  TrainResult& result, Console& console, Importances& importances);

/// The item that --explain names. A labelled row may also be named by the cells that a table of
/// predictions gives it, with commas between. Throws Error if there is none.
Index find_explained(const Dataset& dataset, const std::string& given);

}  // namespace cugat
