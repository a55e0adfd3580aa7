// What the validation loses when each of a model's inputs is shuffled or hidden: see
// docs/reasons.md.
#pragma once

#include <optional>

#include "cugat/fit.h"

namespace cugat {

/// With `training_cost`, in the units of `network_cost`, it keeps within a share of that, groups
/// the columns if need be, and is unset if even that would cost too much. Without, it measures
/// every column. Throws OutOfMemory if a copy of the data would not fit.
std::optional<Importances> measure_importances(const Model& model, const Dataset& dataset,
                                               const PredictOptions& options,
                                               std::optional<double> training_cost);

}  // namespace cugat
