// Finding a column that gives the label away. No model is trained, and no test label is read.
#pragma once

#include <string>
#include <vector>

#include "host/tasks/prediction_task.h"

namespace cugat {

/// Warnings that name the columns which alone, of an item or of its neighbours, all but decide its
/// label. `model` says which columns and which edges count.
std::vector<std::string> warn_of_deciding_columns(const PredictionTask& task, const Model& model);

}  // namespace cugat
