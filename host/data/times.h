// The times of the edges, as people read them.
#pragma once

#include <optional>
#include <string>

#include "host/data/encoding.h"

namespace cugat {

inline constexpr double kDayInSeconds = 86400;

/// The seconds since 1970, if the number is plainly a Unix time in seconds or in milliseconds.
std::optional<double> as_unix_seconds(double number);

/// The date, in UTC, of so many seconds since 1970.
std::string describe_day(double seconds);

/// One of Dataset::edge_times: a date in UTC, or the number, with its day if it is a Unix time.
std::string describe_time(double time, const TimeEncoding& encoding);

}  // namespace cugat
