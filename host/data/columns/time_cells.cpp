#include "host/data/columns/time_cells.h"

#include <array>

#include "host/data/column_names.h"
#include "host/data/times.h"
#include "host/io/date_reader.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

/// About so many cells, spread over the whole column, show what it holds.
constexpr Index kSampledTimes = 1000;
constexpr double kFirstCompactDate = 19000101, kLastCompactDate = 21001231;

/// Under these names, less their blanks and underscores, any numbers are times.
constexpr auto kTimeNames = std::to_array<std::string_view>(
    {"time", "times", "ts", "date", "datetime", "year", "unixts", "unixtime", "timestep", "created",
     "createdat", "createdutc", "edgetime", "eventtime"});
/// Under a name with one of these words, Unix times are.
constexpr auto kTimeWords = std::to_array<std::string_view>(
    {"t", "time", "ts", "date", "at", "when", "epoch", "unix", "utc", "timestamp"});

bool is_name_of_times(const std::string& name) {
  const std::string joined = joined_words(words_of(name));
  return std::ranges::count(kTimeNames, joined) > 0 || joined.ends_with("timestamp");
}

}  // namespace

TimeSample::TimeSample(const RowSet& table, const Column& column) {
  const Index stride = table.rows() / kSampledTimes + 1;
  cells = table.rows() == 0 ? 0 : (table.rows() - 1) / stride + 1;
  const std::vector<double>& values = column.cells.numbers();
  for (std::size_t row = 0; row < values.size(); row += stride) {
    if (!table.missing.among_numbers(values[row])) add_number(values[row]);
  }
  if (column.cells.is_numeric()) return;
  Evidence unused;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (row % stride != 0 || table.missing.among_numbers(cell)) return;
    if (const auto number = see_number(cell, 0, std::nullopt, unused)) return add_number(*number);
    ++filled;
    if (see_date(cell, 0, std::nullopt, unused)) {
      ++dates;
    } else if (read_duration(cell) || read_time(cell)) {
      ++clocks;
    }
  });
}

void TimeSample::add_number(double number) {
  ++filled;
  ++numbers;
  if (as_unix_seconds(number)) ++unix_times;
  for (const double unit : {1.0, 1e6}) {
    if (const auto seconds = as_unix_seconds(number / unit)) unix_seconds_.push_back(*seconds);
  }
  if (number >= kFirstCompactDate && number <= kLastCompactDate &&
      read_date(spell_number(number), DateOrder::day_first))
    ++compact_dates;
}

bool TimeSample::has_numbered_dates() const {
  constexpr double kHour = 3600;
  return 10 * compact_dates > 9 * filled ||
         (10 * std::ssize(unix_seconds_) > 9 * std::int64_t{filled} &&
          std::ranges::max(unix_seconds_) - std::ranges::min(unix_seconds_) >= kHour);
}

bool speaks_of_time(const std::string& name) {
  const Names words = words_of(name);
  return is_name_of_times(name) || std::ranges::find_first_of(words, kTimeWords) != words.end();
}

bool holds_times(const Column& column, const TimeSample& sample) {
  if (is_unnamed(column.name)) return false;
  if (2 * sample.dates > sample.filled) return true;
  if (is_name_of_times(column.name)) return 2 * sample.numbers > sample.filled;
  // pandas numbers the columns of a file that has no header.
  const bool nameless = column.place > 0 || parse_integer(column.name);
  return (nameless || speaks_of_time(column.name)) && 10 * sample.unix_times > 9 * sample.filled;
}

void settle_time_notation(RowSet& table, const Column& column, const TimeEncoding& earlier,
                          const TableEncoding& other, TimeEncoding& encoding) {
  if (column.cells.is_numeric()) return;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (table.missing.among_numbers(cell)) return;
    if (!encoding.dates) {
      see_number(cell, table.lines[row], std::nullopt, table.decimal_marks);
    } else if (!parse_integer(cell.substr(0, 4))) {  // A year in front leaves no doubt.
      see_date(cell, table.lines[row], std::nullopt, table.date_orders);
    }
  });
  const ReadOptions& options = table.options;
  const auto either = [](const auto& first, const auto& second) { return first ? first : second; };
  encoding.date_order = settle_date_order(
      table.date_orders, either(options.date_order, either(earlier.date_order, other.date_order)));
  encoding.decimal_mark = settle_decimal_mark(table.decimal_marks, *table.delimiter,
                                              either(options.decimal_mark, earlier.decimal_mark),
                                              other.decimal_mark, table.notes);
}

std::optional<double> time_in(std::string_view cell, const TimeEncoding& encoding) {
  if (!encoding.dates) return read_number(cell, encoding.decimal_mark.value_or(DecimalMark::point));
  const std::optional<Moment> moment =
      read_date(cell, encoding.date_order.value_or(DateOrder::day_first));
  return moment ? std::optional(seconds_of(*moment)) : std::nullopt;
}

double seconds_of(const Moment& moment) {
  // To the microsecond, so that one moment in two zones is one time.
  constexpr double kTicksInSecond = 1e6, kTicksInDay = kDayInSeconds * kTicksInSecond;
  return std::round(moment.days * kTicksInDay) / kTicksInSecond;
}

}  // namespace cugat
