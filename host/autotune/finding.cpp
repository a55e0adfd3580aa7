#include "host/autotune/finding.h"

#include <algorithm>
#include <array>
#include <iomanip>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

namespace cugat::autotune {

double Finding::best_speedup() const {
  double best = 0;
  for (const auto& [workload, speedup] : speedups) best = std::max(best, speedup.median);
  return best;
}

const char* verdict_name(Verdict verdict) {
  constexpr std::array kNames{"faster", "no faster", "slower",  "agrees",   "unsupported",
                              "wrong",  "failed",    "crashed", "timed out"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

std::string finding_line(const Finding& finding) {
  std::string details = finding.reason;
  for (const auto& [workload, speedup] : finding.speedups) {
    if (!speedup.gains() && !speedup.loses()) continue;
    details += text(details.empty() ? "" : ", ", std::fixed, std::setprecision(2), speedup.median,
                    " x on ", workload);
  }
  const std::string list = variant_list(finding.tuning);
  const bool names_more = list != finding.name && list != kPlain;
  return text(std::left, std::setw(21), finding.name, verdict_name(finding.verdict),
              details.empty() ? "" : ": ", details, names_more ? " (" + list + ")" : "");
}

}  // namespace cugat::autotune
