#include "host/autotune/comparison.h"

#include <cmath>
#include <cstring>

#include <algorithm>
#include <ranges>
#include "kernels/base/runtime/fail.h"

namespace cugat::autotune {
namespace {

std::size_t count_of(const Output& output) {
  return output.bytes.size() / element_bytes(output.precision);
}

double value_at(const Output& output, std::size_t at) {
  float value = 0;
  if (output.precision == Precision::fp32) {
    std::memcpy(&value, &output.bytes[4 * at], 4);
  } else {
    std::uint16_t upper = 0;
    std::memcpy(&upper, &output.bytes[2 * at], 2);
    value = __builtin_bit_cast(float, std::uint32_t{upper} << 16);
  }
  return value;
}

double relative_error(const Output& expected, const Output& actual) {
  const std::size_t count = count_of(expected);
  double errors = 0, squares = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const double wanted = value_at(expected, at), error = value_at(actual, at) - wanted;
    errors += error * error;
    squares += wanted * wanted;
  }
  return errors == 0 ? 0 : std::sqrt(errors / squares);
}

/// Says how the outputs differ, or gives "". With no tolerance, the bits must be the same.
std::string difference(const std::vector<Output>& expected, const std::vector<Output>& actual,
                       std::optional<double> tolerance) {
  for (std::size_t each = 0; each < expected.size(); ++each) {
    const Output &wanted = expected[each], &given = actual.at(each);
    const auto is_finite = [&](std::size_t at) { return std::isfinite(value_at(given, at)); };
    if (!std::ranges::all_of(std::views::iota(std::size_t{0}, count_of(given)), is_finite))
      return text("the ", given.name, " are not finite");
    const std::size_t bytes = wanted.bytes.size();
    if (given.bytes.size() != bytes) return text("the ", given.name, " differ in number");
    if (bytes == 0 || std::memcmp(given.bytes.data(), wanted.bytes.data(), bytes) == 0) continue;
    const double error = relative_error(wanted, given);
    if (tolerance && error <= *tolerance) continue;
    return text("the ", given.name, " are off by ", error,
                tolerance ? text(", where ", *tolerance, " is allowed")
                          : ", where the bits must be the same");
  }
  return "";
}

}  // namespace

std::string bit_difference(const Workload& workload, const Runner& expected, const Runner& actual) {
  for (int seed = 1; seed <= workload.replays; ++seed) {
    const std::vector<Output> wanted = expected.replay(seed, workload.steps);
    std::string found = difference(wanted, actual.replay(seed, workload.steps), std::nullopt);
    if (!found.empty()) return found;
  }
  return "";
}

std::string rounding_difference(const Workload& workload, const Runner& expected,
                                const Runner& actual) {
  const std::vector<Output> wanted = expected.replay(0, 1);
  return difference(wanted, actual.replay(0, 1), workload.tolerance);
}

Speedup measure_speedup(const Runner& plain, const Runner& other, int pairs) {
  constexpr double kSampleSeconds = 0.005, kMaxSampleCount = 500;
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
