// Whether a test score is further below the validation's than chance allows.
#pragma once

#include <span>
#include <string>

#include "host/tasks/prediction_task.h"

namespace cugat {

/// A warning about the mean of the runs on the task's split, or empty.
std::string warn_of_test_gap(const PredictionTask& task, std::span<const Run> runs);

}  // namespace cugat
