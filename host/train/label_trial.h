// Whether the known labels are worth taking as inputs: see Recipe::try_label_inputs.
#pragma once

#include "cugat/trainer.h"

namespace cugat {

/// Gives `plain`, which `options` trained, or the same recipe with labels as inputs if the first
/// seed of that is clearly better. The checkpoint is that of `plain` until then.
TrainResult try_label_inputs(const Dataset& dataset, TrainOptions options, TrainResult plain);

}  // namespace cugat
