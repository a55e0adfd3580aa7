#include "host/autotune/speedup.h"

#include <algorithm>
#include <cmath>

namespace cugat::autotune {
namespace {

constexpr double kSampleSeconds = 0.005;
constexpr double kMaxSampleCount = 500;

}  // namespace

Speedup measure_speedup(const Runner& plain, const Runner& other, int pairs) {
  other.seconds(1);  // Each warms its caches.
  plain.seconds(1);
  const auto count =
      static_cast<int>(std::min(std::ceil(kSampleSeconds / plain.seconds(1)), kMaxSampleCount));
  std::vector<double> ratios, times;
  for (int pair = 0; pair < pairs; ++pair) {
    const double before = pair % 2 == 0 ? other.seconds(count) : 0;
    const double seconds = plain.seconds(count);
    ratios.push_back(seconds / (pair % 2 == 0 ? before : other.seconds(count)));
    times.push_back(seconds / count);
  }
  std::ranges::sort(ratios);
  std::ranges::sort(times);
  return {ratios[pairs / 2], ratios[pairs / 5], ratios[pairs - 1 - pairs / 5], times[pairs / 2]};
}

}  // namespace cugat::autotune
