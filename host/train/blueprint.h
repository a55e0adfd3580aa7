#pragma once

#include "cugat/trainer.h"

namespace cugat {

/// The model that these options make of this data, with its sizes but no tensors. Throws Error for
/// bad options, or data with nothing to learn from.
Model blueprint(const Dataset& dataset, const TrainOptions& options);

}  // namespace cugat
