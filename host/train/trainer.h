#pragma once

#include "host/train/session.h"

namespace cugat {

/// As train(), but the first run goes on from `start`, which a run of the same options left.
TrainResult train_from(const Dataset& dataset, const TrainOptions& options, const Snapshot& start);

using RunTest = std::function<bool(const Run&)>;

/// As train(), with no trial of the labels. If there is a test, the checkpoint is written only at
/// the end of a run that passes it.
TrainResult train_if(const Dataset& dataset, const TrainOptions& options, const RunTest& is_kept);

/// How good the kept epoch is by the rule that kept it: the higher, the better.
double kept_score(Selection select, const std::vector<EpochRecord>& history, int best_epoch);

}  // namespace cugat
