#include "host/io/date_reader.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <clocale>
#include <cstring>
#include <ctime>
#include <string>

#include "host/io/strings.h"

namespace cugat {
namespace {

constexpr std::size_t kMinDateBytes = 4, kMaxDateBytes = 48;
constexpr int kMinYear = 1000;
constexpr double kSecondsInDay = 24 * 60 * 60;

constexpr std::array kPlainFormats{"%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%d.%m.%Y",  "%d %b %Y",
                                   "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%y",  "%d %b %y",
                                   "%Y-%m",    "%b %Y",     "%d.%m.%y", "%d. %b %Y", "%Y%m%d"};
constexpr std::array kDayFirstFormats{"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"};
constexpr std::array kMonthFirstFormats{"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"};

/// Moves `rest`, which ends in a null, past the text that matches. Months and days are in English,
/// whatever locale the program has set.
bool take_format(const char*& rest, const char* format, std::tm& fields) {
  static const locale_t english = newlocale(LC_ALL_MASK, "C", nullptr);
  const char* end = strptime_l(rest, format, &fields, english);
  if (end != nullptr) rest = end;
  return end != nullptr;
}

struct TimeOfDay {
  double hour = 0;
  double hours_east = 0;  ///< Of UTC.
};

std::optional<TimeOfDay> read_time_and_zone(const char* rest) {
  std::tm fields{};
  if (!take_format(rest, "%H:%M", fields) || rest[-2] == ':') return std::nullopt;
  TimeOfDay time{.hour = fields.tm_hour + fields.tm_min / 60.0};
  if (take_format(rest, ":%S", fields)) time.hour += fields.tm_sec / 3600.0;
  if (*rest == '.') {
    const std::string_view fraction(rest, 1 + std::strspn(rest + 1, "0123456789"));
    time.hour += parse_number(fraction).value_or(0) / 3600;
    rest += fraction.size();
  }
  const std::string half = lower(trim(rest).substr(0, 2));
  if (half == "am" || half == "pm") {
    if (fields.tm_hour < 1 || fields.tm_hour > 12) return std::nullopt;
    time.hour += (half == "pm" ? 12 : 0) - (fields.tm_hour == 12 ? 12 : 0);
    take_format(rest, " %p", fields);
  }
  if (!take_format(rest, " UTC", fields)) take_format(rest, " GMT", fields);
  if (take_format(rest, " %z", fields))
    time.hours_east = static_cast<double>(fields.tm_gmtoff) / 3600;
  return *rest == '\0' ? std::optional(time) : std::nullopt;
}

/// strptime takes a year or a part of any width, so it would see a date in the version 1.2.10.
bool has_full_width(std::string_view date, std::string_view format) {
  if (format == "%d.%m.%y" || format == "%Y%m%d") return date.size() == 8;
  if (format == "%Y-%m") return date.size() == 7;
  return !format.ends_with('y') || parse_integer(date.substr(date.size() - 2)).value_or(-1) >= 0;
}

std::optional<Moment> read_as(const char* start, const char* format) {
  std::tm fields{.tm_mday = 1};
  const char* rest = start;
  if (!take_format(rest, format, fields) || fields.tm_year + 1900 < kMinYear ||
      !has_full_width({start, rest}, format)) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(fields.tm_year + 1900) / (fields.tm_mon + 1) / fields.tm_mday;
  if (!date.ok()) return std::nullopt;
  const std::chrono::sys_days day = date;
  Moment moment{.days = static_cast<double>(day.time_since_epoch().count()),
                .month = static_cast<unsigned>(date.month()),
                .weekday = std::chrono::weekday(day).iso_encoding()};
  if (*rest == '\0') return moment;

  if (*rest != 'T' && *rest != ' ' && *rest != ',') return std::nullopt;
  const std::optional<TimeOfDay> time = read_time_and_zone(rest + 1);
  if (!time) return std::nullopt;
  moment.days += (time->hour - time->hours_east) / 24;
  moment.hour = time->hour;
  return moment;
}

bool could_be_date(std::string_view cell) {
  return cell.size() >= kMinDateBytes && cell.size() <= kMaxDateBytes &&
         std::ranges::any_of(cell, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

std::optional<Moment> read_date(std::string_view cell, DateOrder order) {
  if (!could_be_date(cell)) return std::nullopt;
  const std::string terminated(cell);
  const char* start = terminated.c_str();
  if (std::tm weekday{}; *start > '9' && !take_format(start, "%a, ", weekday))
    take_format(start, "%a ", weekday);
  for (const char* format : kPlainFormats) {
    if (const std::optional<Moment> moment = read_as(start, format)) return moment;
  }
  for (const char* format : order == DateOrder::day_first ? kDayFirstFormats : kMonthFirstFormats) {
    if (const std::optional<Moment> moment = read_as(start, format)) return moment;
  }
  return std::nullopt;
}

std::optional<double> read_time(std::string_view cell) {
  if (!could_be_date(cell)) return std::nullopt;
  const std::optional<TimeOfDay> time = read_time_and_zone(std::string(cell).c_str());
  return time ? std::optional(time->hour) : std::nullopt;
}

std::optional<double> read_duration(std::string_view cell) {
  if (!could_be_date(cell)) return std::nullopt;
  double days = 0;
  if (const std::size_t word = cell.find(" day"); word != std::string_view::npos) {
    const std::optional<std::int64_t> count = parse_integer(cell.substr(0, word));
    cell.remove_prefix(word + 4);
    cell.remove_prefix(std::min(cell.find_first_not_of("s, +"), cell.size()));
    if (!count) return std::nullopt;
    days = static_cast<double>(*count);
    if (cell.empty()) return days * kSecondsInDay;
  }
  const bool negative = cell.starts_with('-');
  if (negative || cell.starts_with('+')) cell.remove_prefix(1);
  const std::vector<std::string_view> fields = split(cell, ":");
  if (fields.size() < 2 || fields.size() > 3 ||
      std::ranges::count(cell, ':') + 1 != std::ssize(fields) ||
      cell.find_first_not_of("0123456789:.,") != std::string_view::npos) {
    return std::nullopt;
  }
  double seconds = 0;
  for (const std::string_view& field : fields) {
    const std::size_t digits = std::min(field.find_first_of(".,"), field.size());
    const std::optional<double> value =
        parse_number(field, digits < field.size() ? field[digits] : '.');
    if (!value || (digits < field.size() && &field != &fields.back())) return std::nullopt;
    if (&field != &fields.front() && (digits != 2 || *value >= 60)) return std::nullopt;
    seconds = 60 * seconds + *value;
  }
  return days * kSecondsInDay + (negative ? -seconds : seconds);
}

bool is_plainly_duration(std::string_view cell) {
  // A clock that shows a fraction has hours of two digits, minutes and seconds before it.
  const std::size_t fraction = cell.find('.');
  return read_duration(cell) &&
         (fraction < std::string_view("00:00:00").size() || !read_time(cell));
}

}  // namespace cugat
