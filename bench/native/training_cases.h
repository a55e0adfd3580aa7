#pragma once

#include "bench/native/case.h"
#include "cugat/trainer.h"

namespace cugat::bench {

inline constexpr double kTrainingTolerance = 1e-4;

TrainOptions options_for(const Dataset& dataset, const Execution& execution);
/// What training is verified against: a few epochs with the same dropout masks, by the CPU's staged
/// kernels over all rows.
TrainOptions plain_options(const Dataset& dataset, const Rig& rig);

void add_step_cases(std::vector<Case>& cases, const Rig& rig, const Choice& choice);

}  // namespace cugat::bench
