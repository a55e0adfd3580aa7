// A flag that cannot apply is an error, never passed over. These throw UsageError.
#pragma once

#include "host/cli/flags.h"

namespace cugat::cli {

void check_applicable(const DataFlags& flags, Level level);
void check_applicable(const ReportFlags& flags, Level level);
/// `sampled` says whether a flag or the checkpoint gives a fan-out.
void check_applicable(const TrainCommand& command, Level level, bool sampled);
void check_applicable(const PredictCommand& command, const Model& model);

}  // namespace cugat::cli
