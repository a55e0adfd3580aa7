#pragma once

#include "bench/native/report.h"

namespace cugat::bench {

/// Prepares the case and, unless the options say to verify only, times it. Throws nothing.
Result run_case(const Rig& rig, const Options& options, const Case& chosen);

// These return whether nothing failed.
bool run_cases(const Rig& rig, const Options& options);
/// It forks, so it must come before any use of CUDA.
bool tune(const Options& options);

}  // namespace cugat::bench
