// Whether a job fits on its device.
#pragma once

#include "host/train/job.h"

namespace cugat {

/// Throws OutOfMemory unless a run of the job fits, with all that the device's libraries take once
/// they are used.
void require_fit(const Job& job);

}  // namespace cugat
