// What became of one variant, or of several together.
#pragma once

#include <utility>

#include "host/autotune/speedup.h"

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

}  // namespace cugat::autotune
