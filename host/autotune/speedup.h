// How much faster a tuning is than the plain path, and whether that is more than noise.
#pragma once

#include "host/autotune/workload.h"

namespace cugat::autotune {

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

/// The two take turns to go first, so that a drifting clock rate favours neither.
Speedup measure_speedup(const Runner& plain, const Runner& other, int pairs);

}  // namespace cugat::autotune
