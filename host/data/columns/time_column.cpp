// The column of an edge table that says when each edge came about.
#include "host/data/column_names.h"
#include "host/data/columns/columns.h"
#include "host/data/columns/time_cells.h"
#include "host/io/context.h"

namespace cugat {
namespace {

constexpr const char* kOrNoTimes = "--time-column none reads the edges with no times";

bool looks_like_times(const EdgeSet& edges, const Column& column) {
  return column.open ? holds_times(column, TimeSample(edges, column)) : column.role == Role::date;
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
  const std::string& chosen = edges.options.time_column;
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
  settle_time_notation(edges, *column, reading.earlier.times, reading.encoding.nodes, encoding);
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
  const std::string& chosen = reading.edges.options.time_column;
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
  if (!reading.source.has_tables()) return follow_model_times(reading);
  if (takes_times(reading)) naming(reading.edges.name, [&] { read_time_column(reading); });
}

}  // namespace cugat
