// Whether a tuning computes what the plain path does.
#pragma once

#include "host/autotune/workload.h"

namespace cugat::autotune {

// Each of these says how `actual` differs, or gives "". A value that is not finite always differs.

/// The same bits after each of the workload's replays. The two may be one runner.
std::string bit_difference(const Workload& workload, const Runner& expected, const Runner& actual);
/// Each output of one step within the workload's tolerance.
std::string rounding_difference(const Workload& workload, const Runner& expected,
                                const Runner& actual);

}  // namespace cugat::autotune
