// The results of `train`, for people.
#pragma once

#include "host/cli/study.h"

namespace cugat::cli {

void print_summary(const Study& study, Task task, Console& console);

bool is_emulated(const DeviceInfo& device);

}  // namespace cugat::cli
