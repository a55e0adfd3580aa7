// The layer's formulas in float64, on a sample of rows, and the check of a contender against them.
#pragma once

#include <span>

#include "bench/native/contender.h"

namespace cugat::bench {

std::vector<Sample> sample_targets(const Workload& workload);
std::vector<Sample> sample_sources(const Workload& workload);

/// These throw Error unless the arrays hold the workload's answer.
void verify_output(const Workload& workload, const Arrays& arrays);
void verify_gradients(const Workload& workload, const Arrays& arrays);

/// Throws Error if the relative L2 error is above `tolerance`, or is not a number.
void require_close(const char* what, std::span<const double> actual,
                   std::span<const double> expected, double tolerance);

}  // namespace cugat::bench
