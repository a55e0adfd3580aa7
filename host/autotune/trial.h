// The work of one child process on one tuning.
#pragma once

#include "host/autotune/finding.h"

namespace cugat::autotune {

struct Trial {
  const std::vector<Workload>& workloads;
  int pairs;       ///< Of timed samples on each workload; 0 only checks.
  double seconds;  ///< The child's time limit.

  /// Checks the tuning against the plain path and, where it agrees, times both, on the
  /// workloads of these kinds.
  Finding run(std::string name, const Tuning& tuning, unsigned kinds) const;

  /// Times a few launch shapes for small graphs and for large ones, checks none, and gives the
  /// fastest as Finding::tuning, with Verdict::agrees. If it times nothing, it gives the first.
  Finding search_shapes() const;
};

}  // namespace cugat::autotune
