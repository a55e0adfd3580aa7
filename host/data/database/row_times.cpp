// When each row came about: at its own time, or else with the latest of the rows that it refers to.
#include <limits>

#include "host/data/columns/time_cells.h"
#include "host/data/database/related_tables.h"
#include "host/data/times.h"

namespace cugat {
namespace {

constexpr double kUnknownTime = std::numeric_limits<double>::infinity();
/// A Unix time is in milliseconds from here on, which in seconds would be the year 5138.
constexpr double kLeastMilliseconds = 1e11;
/// Each round follows every key at least once more.
constexpr int kMaxRounds = 1000;

double in_seconds(double unix_time) {
  return std::abs(unix_time) < kLeastMilliseconds ? unix_time : unix_time / 1000;
}

/// Each cell is read by itself, so a dump may write as dates what another wrote as Unix times.
std::optional<double> time_of_cell(std::string_view cell, TimeEncoding encoding, TimeScale scale) {
  const std::optional<double> first = time_in(cell, encoding);
  if (scale == TimeScale::numbers || (first && encoding.dates)) return first;
  if (first) return in_seconds(*first);
  encoding.dates = !encoding.dates;
  const std::optional<double> second = time_in(cell, encoding);
  return second && !encoding.dates ? as_unix_seconds(*second) : second;
}

void read_own_times(RelatedTable& table, TimeScale scale) {
  Column& column = table.column(*table.keys().time_col);
  const TimeSample sample(table, column);
  if (const TimeScale own = scale_of_times(table); own != TimeScale::none && own != scale) {
    fail("the model takes ", scale == TimeScale::calendar ? "dates" : "plain numbers",
         " as times, but ", quote(column.name), " has none");
  }
  TimeEncoding& encoding = table.encoding.times;
  encoding.dates =
      scale == TimeScale::calendar && sample.dates + sample.compact_dates >= sample.unix_times;
  settle_time_notation(table, column, table.learned ? table.learned->times : TimeEncoding(), {},
                       encoding);
  make_room(table.times, table.rows());
  std::string_view previous;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (table.missing.among_numbers(cell)) return table.times.push_back(kUnknownTime);
    if (cell == previous && table.times.back() != kUnknownTime)
      return table.times.push_back(table.times.back());
    const std::optional<double> time = time_of_cell(previous = cell, encoding, scale);
    if (!time || !std::isfinite(*time)) {
      fail("line ", table.lines[row], ": expected ", encoding.dates ? "a date" : "a number",
           " as the time in the column ", quote(column.name), ", but found ", quote(cell),
           "; mend it, or list it with --missing");
    }
    table.times.push_back(*time);
  });
  if (!table.labelled) column.cells.release();
}

/// Raises each row's time to those of the rows that it refers to. Returns whether any rose.
bool raise_times(RelatedTable& table, const RelatedTables& tables) {
  bool changed = false;
  for (std::size_t key = 0; key < table.referred.size(); ++key) {
    const RelatedTable& other = tables.at((*table.keys().fkeys)[key].table);
    if (!other.dated) continue;
    for (Index row = 0; row < table.rows(); ++row) {
      const Index target = table.referred[key][row];
      if (target == kNullKey) continue;
      const double time = target == kDanglingKey ? kUnknownTime : other.times[target];
      changed |= time > table.times[row];
      table.times[row] = std::max(table.times[row], time);
    }
  }
  return changed;
}

void inherit_times(RelatedTables& tables) {
  std::vector<RelatedTable*> heirs;
  for (auto& [name, table] : tables) {
    if (table.dated && !table.has_own_time()) heirs.push_back(&table);
  }
  const auto raise_all = [&] {
    int rounds = 0;
    for (bool changed = true; std::exchange(changed, false); ++rounds) {
      for (RelatedTable* table : heirs) {
        if (!raise_times(*table, tables)) continue;
        changed = true;
        if (rounds < kMaxRounds) continue;
        fail("the rows of ", quote(table->name), " take their times through a chain of more than ",
             kMaxRounds, " keys; give it a column of times");
      }
    }
  };
  for (RelatedTable* table : heirs) table->times.assign(table->rows(), -kUnknownTime);
  raise_all();
  for (RelatedTable* table : heirs) std::ranges::replace(table->times, -kUnknownTime, kUnknownTime);
  raise_all();
}

void note_unknown_times(const RelatedTable& table) {
  const auto first = std::ranges::find(table.times, kUnknownTime);
  if (first == table.times.end()) return;
  const std::int64_t line = table.lines[first - table.times.begin()];
  if (table.labelled) {
    fail("line ", line, ": the row has no time, ",
         table.has_own_time() ? "since " + quote(*table.keys().time_col) + " is empty"
                              : "since its keys name no row with one",
         "; mend it or delete it");
  }
  note(table.notes, "found ", counted(std::ranges::count(table.times, kUnknownTime), "row"),
       " with no time, such as that on line ", line, "; no prediction sees those");
}

/// What is known only by its day is not known until that day is over.
void move_midnights(std::vector<double>& times) {
  for (double& time : times) {
    if (time == std::floor(time / kDayInSeconds) * kDayInSeconds)
      time = std::nextafter(time + kDayInSeconds, time);
  }
}

}  // namespace

std::vector<double> read_row_times(RelatedTables& tables, const DatabaseEncoding& encoding) {
  if (encoding.scale == TimeScale::none) return {};
  Names heirs, undated;
  for (auto& entry : tables) {
    RelatedTable& table = entry.second;
    if (table.has_own_time()) {
      table.use([&] { read_own_times(table, encoding.scale); });
    } else if (table.learned == nullptr && !table.keys().from_keys) {
      (table.dated ? heirs : undated).push_back(table.name);
    }
  }
  RelatedTable& labelled = tables.at(encoding.labelled);
  if (!labelled.has_own_time()) inherit_times(tables);
  std::vector<double> item_times = labelled.times;
  for (auto& [name, table] : tables) {
    if (table.has_own_time() && encoding.scale == TimeScale::calendar) move_midnights(table.times);
  }
  inherit_times(tables);
  if (!heirs.empty()) {
    note(labelled.notes, "each row of ", quote_list(heirs),
         " takes the latest time of the rows that it refers to");
  }
  if (!undated.empty())
    note(labelled.notes, "found no time in ", quote_list(undated),
         ", so those rows are seen at any date");
  for (auto& entry : tables) entry.second.use([&] { note_unknown_times(entry.second); });
  return item_times;
}

}  // namespace cugat
