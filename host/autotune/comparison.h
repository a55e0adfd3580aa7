// Compares a tuning with the plain path: whether it computes the same, and whether it is faster.
#pragma once

#include "host/autotune/workload.h"

namespace cugat::autotune {

// Each of these says how `actual` differs, or gives "". A value that is not finite always differs.

/// Requires the same bits after each of the workload's replays. The two may be one runner.
std::string bit_difference(const Workload& workload, const Runner& expected, const Runner& actual);
/// Requires each output of one step to be within the workload's tolerance.
std::string rounding_difference(const Workload& workload, const Runner& expected,
                                const Runner& actual);

/// A ratio nearer to 1 than this is neither a gain nor a loss.
inline constexpr double kMargin = 0.02;

/// The plain path's time over the other's, from pairs of samples.
struct Speedup {
  double median = 1;
  double low = 1, high = 1;  ///< The ratios' range, without the outermost fifth at each end.
  double plain_seconds = 0;  ///< For one epoch, or one step of attention.

  bool gains() const { return low > 1 + kMargin; }
  bool loses() const { return median < 1 - kMargin; }
};

/// Times both runners. They take turns to go first, so that a drifting clock rate favours neither.
Speedup measure_speedup(const Runner& plain, const Runner& other, int pairs);

}  // namespace cugat::autotune
