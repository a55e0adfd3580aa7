// The trial of one variant, or of several together, and what it found.
#pragma once

#include <utility>
#include "host/autotune/comparison.h"

namespace cugat::autotune {

enum class Verdict {
  faster,     ///< It gains on some workload, and loses on none.
  no_faster,  ///< It neither gains nor loses.
  slower,     ///< It loses on some workload.
  agrees,     ///< It was not timed.
  unsupported,
  wrong,
  failed,  ///< With an error.
  crashed,
  timed_out,
};

struct Finding {
  std::string name;  ///< The variant's, or "together".
  Tuning tuning;
  Verdict verdict = Verdict::agrees;
  std::string reason;                                     ///< Why it has no speed-ups.
  std::vector<std::pair<std::string, Speedup>> speedups;  ///< By workload.

  double best_speedup() const;
};

const char* verdict_name(Verdict verdict);
/// One line, such as "async_gathers        faster: 1.21 x on large graph".
std::string finding_line(const Finding& finding);

/// Tries one tuning in a child process.
struct Trial {
  const std::vector<Workload>& workloads;
  int pairs;       ///< The pairs of timed samples on each workload; 0 only checks.
  double seconds;  ///< The child's time limit.

  /// Checks the tuning against the plain path and, where it agrees, times both, on the
  /// workloads of these kinds.
  Finding run(std::string name, const Tuning& tuning, unsigned kinds) const;

  /// Times a few launch shapes for small graphs and for large ones, checks none, and gives the
  /// fastest as Finding::tuning, with Verdict::agrees. If it times nothing, it gives the first.
  Finding search_shapes() const;
};

}  // namespace cugat::autotune
