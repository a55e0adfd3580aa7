#include "host/data/times.h"

#include <array>
#include <cmath>
#include <ctime>

#include "host/io/strings.h"

namespace cugat {
namespace {

/// The starts of 1980 and of 2040.
constexpr double kFirstUnixTime = 315532800, kLastUnixTime = 2208988800;

std::string spell_moment(double seconds, bool with_clock) {
  std::tm fields{};
  if (std::abs(seconds) > kMaxExactInteger) return spell_number(seconds);
  const auto whole = static_cast<std::time_t>(std::floor(seconds));
  if (gmtime_r(&whole, &fields) == nullptr) return spell_number(seconds);
  with_clock = with_clock && fields.tm_hour + fields.tm_min + fields.tm_sec > 0;
  std::array<char, 64> letters{};
  std::strftime(letters.data(), letters.size(), with_clock ? "%F %T" : "%F", &fields);
  return letters.data();
}

}  // namespace

std::optional<double> as_unix_seconds(double number) {
  for (const double seconds : {number, number / 1000}) {
    if (seconds >= kFirstUnixTime && seconds < kLastUnixTime) return seconds;
  }
  return std::nullopt;
}

std::string describe_day(double seconds) { return spell_moment(seconds, /*with_clock=*/false); }

std::string describe_time(double time, const TimeEncoding& encoding) {
  if (encoding.dates) return spell_moment(time, /*with_clock=*/true);
  const std::optional<double> seconds = as_unix_seconds(time);
  return spell_number(time) + (seconds ? " (" + describe_day(*seconds) + ')' : "");
}

}  // namespace cugat
