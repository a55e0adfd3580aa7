// The results of `train`, for people.
#pragma once

#include "host/cli/goal.h"
#include "host/cli/study.h"

namespace cugat::cli {

void print_summary(const Study& study, Goal goal, Console& console);

bool is_emulated(const DeviceInfo& device);

}  // namespace cugat::cli
