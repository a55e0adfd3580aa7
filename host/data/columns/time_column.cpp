// The column of an edge table that says when each edge came about.
#include <array>

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/times.h"
#include "host/io/context.h"
#include "host/io/date_reader.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

constexpr const char* kOrNoTimes = "--time-column none reads the edges with no times";
/// About so many cells, spread over the whole column, show what it holds.
constexpr Index kSampledTimes = 1000;

/// Under these names, less their blanks and underscores, any numbers are times.
constexpr auto kTimeNames = std::to_array<std::string_view>(
    {"time", "times", "ts", "date", "datetime", "year", "unixts", "unixtime", "timestep", "created",
     "createdat", "createdutc", "edgetime", "eventtime"});
/// Under a name with one of these words, Unix times are.
constexpr auto kTimeWords = std::to_array<std::string_view>(
    {"t", "time", "ts", "date", "at", "when", "epoch", "unix", "utc", "timestamp"});

/// What a sample of a column's cells holds, leaving out those that are missing.
struct TimeSample {
  Index filled = 0, numbers = 0, unix_times = 0, dates = 0;

  TimeSample(const RowSet& table, const Column& column) {
    const Index stride = table.rows() / kSampledTimes + 1;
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
      if (see_date(cell, 0, std::nullopt, unused)) ++dates;
    });
  }

  void add_number(double number) {
    ++filled;
    ++numbers;
    if (as_unix_seconds(number)) ++unix_times;
  }
};

bool looks_like_times(const EdgeSet& edges, const Column& column) {
  if (!column.open) return column.role == Role::date;
  if (is_unnamed(column.name)) return false;
  const TimeSample sample(edges, column);
  if (2 * sample.dates > sample.filled) return true;
  const Names words = words_of(column.name);
  std::string joined;
  for (const std::string& word : words) joined += word;
  if (std::ranges::count(kTimeNames, joined) > 0 || joined.ends_with("timestamp"))
    return 2 * sample.numbers > sample.filled;
  // pandas numbers the columns of a file that has no header.
  const bool nameless = column.place > 0 || parse_integer(column.name);
  return (nameless || std::ranges::find_first_of(words, kTimeWords) != words.end()) &&
         10 * sample.unix_times > 9 * sample.filled;
}

/// The column of that name, or in a file with no header at that place, or null.
Column* find_named_time(EdgeSet& edges, const std::string& wanted) {
  const std::string name(trim(wanted));
  if (Column* column = edges.find(name)) return column;
  if (lower(name).starts_with(kEdgePrefix)) return edges.find(name.substr(kEdgePrefix.size()));
  const std::int64_t place = parse_integer(name).value_or(0);
  const auto found = std::ranges::find(edges.columns, place, &Column::place);
  return place > 0 && found != edges.columns.end() ? &*found : nullptr;
}

/// The column that an option or the model names, or with neither the one that looks like times.
Column* find_time_column(Reading& reading) {
  EdgeSet& edges = reading.edges;
  const std::string& chosen = reading.asked.time_column;
  if (!chosen.empty()) {
    Column* column = find_named_time(edges, chosen);
    if (column == nullptr) edges.fail_no_column(chosen, "--time-column");
    return column;
  }
  if (const std::string& learned = reading.earlier.times.column; !learned.empty()) {
    Column* column = edges.find(learned);
    if (column != nullptr) return column;
    fail("the model takes the time of each edge from the column ", quote(learned),
         ", but the edges have ",
         edges.columns.empty() ? "only their ends" : quote_list(names_of(edges.columns)),
         "; --time-column names another, and ", kOrNoTimes);
  }
  const Names names = likely_time_columns(edges);
  if (names.size() > 1) {
    fail("each of the columns ", quote_list(names),
         " could be the time of an edge; --time-column names the one to split the links by, and ",
         kOrNoTimes);
  }
  return names.empty() ? nullptr : edges.find(names[0]);
}

/// As for any column of the edges, its own cells decide. Where they leave a doubt, an option does,
/// then the model's training data, then the node table.
void settle_time_notation(const Column& column, Reading& reading) {
  EdgeSet& edges = reading.edges;
  TimeEncoding& encoding = reading.encoding.times;
  const TimeEncoding& earlier = reading.earlier.times;
  const TableEncoding& of_nodes = reading.encoding.nodes;
  const ReadOptions& options = edges.options;
  if (column.cells.is_numeric()) return;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (edges.missing.among_numbers(cell)) return;
    if (!encoding.dates) {
      see_number(cell, edges.lines[row], std::nullopt, edges.decimal_marks);
    } else if (!parse_integer(cell.substr(0, 4))) {  // A year in front leaves no doubt.
      see_date(cell, edges.lines[row], std::nullopt, edges.date_orders);
    }
  });
  const auto either = [](const auto& first, const auto& second) { return first ? first : second; };
  encoding.date_order = settle_date_order(
      edges.date_orders,
      either(options.date_order, either(earlier.date_order, of_nodes.date_order)));
  encoding.decimal_mark = settle_decimal_mark(edges.decimal_marks, *edges.delimiter,
                                              either(options.decimal_mark, earlier.decimal_mark),
                                              of_nodes.decimal_mark, edges.notes);
}

std::optional<double> time_in(std::string_view cell, const TimeEncoding& encoding) {
  if (!encoding.dates) return read_number(cell, encoding.decimal_mark.value_or(DecimalMark::point));
  const std::optional<Moment> moment =
      read_date(cell, encoding.date_order.value_or(DateOrder::day_first));
  if (!moment) return std::nullopt;
  // To the microsecond, so that one moment in two zones is one time.
  constexpr double kTicksInSecond = 1e6, kTicksInDay = 86400 * kTicksInSecond;
  return std::round(moment->days * kTicksInDay) / kTicksInSecond;
}

std::vector<double> read_times(const EdgeSet& edges, const Column& column,
                               const TimeEncoding& encoding) {
  const auto is_time = [&](double number) {
    return std::isfinite(number) && !edges.missing.among_numbers(number);
  };
  if (column.cells.is_numeric() && !encoding.dates &&
      std::ranges::all_of(column.cells.numbers(), is_time))
    return column.cells.numbers();
  std::vector<double> times;
  make_room(times, edges.rows());
  column.cells.for_each([&](Index row, std::string_view cell) {
    const std::optional<double> time =
        edges.missing.among_numbers(cell) ? std::nullopt : time_in(cell, encoding);
    if (!time || !std::isfinite(*time)) {
      fail("line ", edges.lines[row], ": expected ", encoding.dates ? "a date" : "a number",
           " as the edge's time in the column ", quote(column.name), ", but found ",
           cell.empty() ? "nothing" : quote(cell), "; mend it or delete the row, or ", kOrNoTimes);
    }
    times.push_back(*time);
  });
  return times;
}

void read_time_column(Reading& reading) {
  EdgeSet& edges = reading.edges;
  Column* column = find_time_column(reading);
  if (column == nullptr) return;
  TimeEncoding& encoding = reading.encoding.times = {.column = column->name};
  if (!column->open) {
    if (column->role != Role::date && column->role != Role::number)
      fail("the column ", quote(column->name), " holds the times, but is given another role");
    encoding.dates = column->role == Role::date;
  } else if (lower(column->name) == lower(reading.earlier.times.column)) {
    encoding.dates = reading.earlier.times.dates;
  } else {
    const TimeSample sample(edges, *column);
    encoding.dates = sample.dates >= sample.numbers;
  }
  settle_time_notation(*column, reading);
  reading.dataset.edge_times = read_times(edges, *column, encoding);
  column->choose(Role::ignored);
  column->reason = "the times of the links";
  column->cells.release();
}

/// Keeps or drops the times of a folder of arrays, as its model has them or not.
void follow_model_times(Reading& reading) {
  const std::string& learned = reading.earlier.times.column;
  if (!takes_times(reading)) {
    reading.dataset.edge_times = {};
    reading.encoding.times = {};
  } else if (!learned.empty() && reading.dataset.edge_times.empty()) {
    fail(reading.shown, ": the model takes the time of each edge from the column ", quote(learned),
         ", but this data has no times; give the tables, or convert them again with --task links");
  }
}

}  // namespace

bool takes_times(const Reading& reading) {
  const std::string& chosen = reading.asked.time_column;
  if (!chosen.empty()) return !disowns_times(chosen);
  return reading.asked.encoding.empty() || !reading.earlier.times.column.empty();
}

Names likely_time_columns(const EdgeSet& edges) {
  Names names;
  for (const Column& column : edges.columns) {
    if (looks_like_times(edges, column)) names.push_back(column.name);
  }
  return names;
}

void take_edge_times(Reading& reading) {
  if (reading.source.layout != Layout::tables) return follow_model_times(reading);
  if (takes_times(reading)) naming(reading.edges.name, [&] { read_time_column(reading); });
}

}  // namespace cugat
