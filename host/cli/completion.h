// What a command's flags imply together. Each function throws UsageError if they contradict one
// another, or if an argument is missing.
#pragma once

#include "host/cli/flags.h"

namespace cugat::cli {

TrainCommand completed(TrainCommand train);
PredictCommand completed(PredictCommand predict);
InfoCommand completed(InfoCommand info);
ConvertCommand completed(ConvertCommand convert);

}  // namespace cugat::cli
