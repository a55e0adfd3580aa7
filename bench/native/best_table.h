#pragma once

#include <vector>

#include "kernels/cuda/runtime/tuning.h"

namespace cugat::bench {

/// How each candidate launch shape did on one graph.
struct Sweep {
  Index edges = 0;
  std::vector<double> seconds;  ///< Infinite for a candidate that failed.
};

/// The shapes to try. They include those of kLaunchShapes.
std::vector<LaunchShape> candidate_shapes();

/// The geometric mean of the times that `tuning` gets.
double mean_seconds(const std::vector<Sweep>& sweeps, const LaunchShapes& tuning);

/// The two candidates, and the size that parts them, with the least mean_seconds.
LaunchShapes best_table(std::vector<Sweep> sweeps);

}  // namespace cugat::bench
