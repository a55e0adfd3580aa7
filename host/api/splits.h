// All the training that `fit` does on one split or fold: tuning, the seeds and the baselines.
#pragma once

#include "host/config/given_options.h"
#include "host/report/console.h"

namespace cugat {

/// Adds the split's results to `fit`, whose plans are set. `initial` is the model of --init.
void fit_split(const Settings& settings, const GivenOptions& given, const Dataset& dataset,
               const std::optional<Model>& initial, Console& console, FitResult& fit);

/// The mean of each baseline over the splits; empty unless all have them.
std::vector<Baseline> mean_baselines(const std::vector<SplitResult>& splits);

}  // namespace cugat
