// Training the chosen recipe once more, on every label.
#pragma once

#include "host/config/given_options.h"
#include "host/report/console.h"

namespace cugat {

/// Throws Error unless the data has a validation set to choose the epochs.
void check_refit(const Dataset& dataset);

/// The model of the kept run's recipe, seeds and epochs on all labels, with that run's calibration.
/// It sets `fit.refit_epochs`. `initial` is the model of --init. Unset if it was interrupted.
std::optional<Model> refit(const Settings& settings, const std::optional<Model>& initial,
                           Console& console, FitResult& fit);

}  // namespace cugat
