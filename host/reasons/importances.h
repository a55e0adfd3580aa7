// What the validation loses when each of a model's inputs is shuffled or hidden: see
// docs/reasons.md.
#pragma once

#include <optional>

#include "cugat/fit.h"

namespace cugat {

/// In the units of `network_cost`.
struct ImportanceBudget {
  double most = 0;   ///< For measuring each input once.
  double spare = 0;  ///< For measuring them all several times.
};

/// With no budget it measures every input. With one it groups the columns if need be, and is unset
/// if even that would cost too much. Throws OutOfMemory if a copy of the data would not fit.
std::optional<Importances> measure_importances(const Model& model, const Dataset& dataset,
                                               const PredictOptions& options,
                                               const std::optional<ImportanceBudget>& budget);

}  // namespace cugat
