// Why a model predicts what it does for one item: see docs/reasons.md.
#pragma once

#include "cugat/fit.h"

namespace cugat {

/// Fills in the explanations of `item`, from the result's model, data and prediction, and may add a
/// warning. Of the options, it takes the execution and the progress.
void explain_item(Index item, const PredictOptions& options, PredictResult& result);

}  // namespace cugat
