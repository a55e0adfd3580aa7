#include "host/data/database/written_times.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>

#include "host/data/columns/time_cells.h"
#include "host/data/times.h"
#include "host/io/date_reader.h"

namespace cugat {
namespace {

/// A Unix time is in milliseconds from here on, which in seconds would be the year 5138.
constexpr double kLeastMilliseconds = 1e11;
/// How far clocks run ahead of UTC, and behind it, in seconds.
constexpr double kMostAhead = 14 * 3600, kMostBehind = 12 * 3600;

bool is_midnight(double seconds) { return std::fmod(seconds, kDayInSeconds) == 0; }

bool names_a_zone(std::string_view cell) {
  return cell.find_first_of("+-ZUG", cell.find(':')) != std::string_view::npos;
}

/// The runs of digits and of letters: 2 in "2024-01" and in "Jan 2024".
int count_date_parts(std::string_view cell) {
  int parts = 0, before = 0;
  for (const unsigned char byte : cell) {
    const int kind = std::isdigit(byte) != 0 ? 1 : std::isalpha(byte) != 0 ? 2 : 0;
    if (kind != std::exchange(before, kind) && kind != 0) ++parts;
  }
  return parts;
}

WrittenTime written_date(std::string_view cell, const Moment& moment, bool monthly) {
  using namespace std::chrono;
  // The weekday is that of the date as written, which is within a day of UTC's.
  sys_days day{days(static_cast<int>(std::floor(moment.days)) - 1)};
  day += weekday(moment.weekday) - weekday(day);
  const double hour = moment.hour.value_or(0);
  const double ahead = static_cast<double>(day.time_since_epoch().count()) - moment.days;
  WrittenTime time{seconds_of(moment),
                   static_cast<std::int16_t>(std::lround((ahead * 24 + hour) * 60)), 0,
                   names_a_zone(cell) ? WrittenTime::Clock::zoned : WrittenTime::Clock::plain};
  if (hour != 0) return time;
  const year_month_day date(day);
  const bool is_month = date.day() == 1d && (monthly || count_date_parts(cell) == 2);
  time.days = static_cast<std::int16_t>(
      is_month ? static_cast<unsigned>((date.year() / date.month() / last).day()) : 1);
  return time;
}

std::optional<WrittenTime> written_year(double number) {
  if (number < 1000 || number > 9999 || number != std::floor(number)) return std::nullopt;
  const std::chrono::year year(static_cast<int>(number));
  const auto days = std::chrono::sys_days(year / 1 / 1).time_since_epoch().count();
  return WrittenTime{static_cast<double>(days) * kDayInSeconds, 0,
                     static_cast<std::int16_t>(year.is_leap() ? 366 : 365),
                     WrittenTime::Clock::plain};
}

}  // namespace

double WrittenTime::earliest(bool zoned) const {
  if (zoned) return clock == Clock::plain ? seconds - kMostAhead : seconds;
  return seconds + 60.0 * std::min<int>(minutes_east, 0);
}

double WrittenTime::latest(bool zoned) const {
  const double start = zoned ? seconds + (clock == Clock::plain ? kMostBehind : 0)
                             : seconds + 60.0 * std::max<int>(minutes_east, 0);
  // Midnight in UTC is a day too, in whatever zone it is shown.
  const int length = days == 0 && is_midnight(seconds) ? 1 : days;
  return length == 0 ? start : std::nextafter(start + length * kDayInSeconds, start);
}

bool WrittenTime::is_epoch() const {
  using namespace std::chrono;
  constexpr std::array kEpochs{1y / 1 / 1,      1601y / 1 / 1, 1753y / 1 / 1,
                               1899y / 12 / 30, 1900y / 1 / 1, 1970y / 1 / 1};
  return days <= 1 && std::ranges::any_of(kEpochs, [&](year_month_day epoch) {
           const double start = duration<double>(sys_days(epoch).time_since_epoch()).count();
           return seconds == start || seconds + 60.0 * minutes_east == start;
         });
}

std::optional<WrittenTime> read_written_time(std::string_view cell, const TimeEncoding& encoding,
                                             bool monthly) {
  const auto as_date = [&]() -> std::optional<WrittenTime> {
    const auto moment = read_date(cell, encoding.date_order.value_or(DateOrder::day_first));
    return moment ? std::optional(written_date(cell, *moment, monthly)) : std::nullopt;
  };
  if (encoding.dates) {
    if (const std::optional<WrittenTime> date = as_date()) return date;
  }
  const std::optional<double> number = time_in(cell, {.decimal_mark = encoding.decimal_mark});
  if (!number) return as_date();
  if (const std::optional<WrittenTime> year = written_year(*number)) return year;
  if (encoding.dates && !as_unix_seconds(*number)) return std::nullopt;
  return WrittenTime{std::abs(*number) < kLeastMilliseconds ? *number : *number / 1000};
}

}  // namespace cugat
