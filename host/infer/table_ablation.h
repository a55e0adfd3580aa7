// Which of the related tables count: a model's score with each one hidden from it in turn.
#pragma once

#include "cugat/fit.h"

namespace cugat {

/// Scores the test, or else the validation, with no training. Empty if nothing is held out.
std::vector<Baseline> score_without_each_table(const Model& model, const Dataset& dataset,
                                               const PredictOptions& options);

}  // namespace cugat
