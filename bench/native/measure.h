#pragma once

#include <vector>

#include "bench/native/case.h"

namespace cugat::bench {

/// Seconds for one call, from each of several samples.
struct Timing {
  std::vector<double> samples;  ///< Rising.

  double median() const {
    return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
  }
  /// Half the range, as a share of the median.
  double spread() const { return (samples.back() - samples.front()) / 2 / median(); }
};

/// Google Benchmark chooses how many calls make a sample of at least `sample_seconds`.
Timing measure(const Rig& rig, const Trial& trial, double sample_seconds);

/// Goes through the motions of one sample of one call, and keeps no time.
void rehearse(const Rig& rig, const Trial& trial);

}  // namespace cugat::bench
