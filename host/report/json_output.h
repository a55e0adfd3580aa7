// What --json prints: one object, on one line. docs/cli.md lists the keys.
#pragma once

#include "host/config/values.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

std::string one_line(const Json& object);

/// The keys that every command has, and the sizes of the data.
Json data_object(const PredictionTask& task);

Json to_json(const PredictionTask& task, const FitResult& fit);
Json to_json(const PredictionTask& task, const PredictResult& result);

}  // namespace cugat
