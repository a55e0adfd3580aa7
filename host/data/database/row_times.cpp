// When each row came about: at its own time, or else with the latest of the rows that it refers to.
#include <limits>
#include <set>

#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/related_tables.h"
#include "host/data/database/time_names.h"
#include "host/data/database/written_times.h"

namespace cugat {
namespace {

constexpr double kUnknownTime = std::numeric_limits<double>::infinity();
/// Each round follows every key at least once more.
constexpr int kMaxRounds = 1000;

/// Of each table that has times of its own.
using WrittenTimes = std::map<std::string, std::vector<WrittenTime>>;

std::vector<WrittenTime> read_own_times(RelatedTable& table, TimeScale scale) {
  Column& column = table.column(*table.keys().time_col);
  const TimeSample sample(table, column);
  if (const TimeScale own = scale_of_times(table);
      own != TimeScale::none && own != scale &&
      !(own == TimeScale::numbers && names_years(column.name))) {
    fail("the model takes ", scale == TimeScale::calendar ? "dates" : "plain numbers",
         " as times, but ", quote(column.name), " has none");
  }
  TimeEncoding& encoding = table.encoding.times;
  encoding.dates =
      scale == TimeScale::calendar && sample.dates + sample.compact_dates >= sample.unix_times;
  settle_time_notation(table, column, table.learned ? table.learned->times : TimeEncoding(), {},
                       encoding);
  const bool monthly = std::ranges::count(words_of(column.name), "month") > 0;
  const auto read = [&](std::string_view cell) -> std::optional<WrittenTime> {
    if (scale == TimeScale::calendar) return read_written_time(cell, encoding, monthly);
    const std::optional<double> number = time_in(cell, encoding);
    return number ? std::optional(WrittenTime{*number}) : std::nullopt;
  };
  std::vector<WrittenTime> times;
  make_room(times, table.rows());
  std::string_view previous;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (table.missing.among_numbers(cell)) return times.push_back({kUnknownTime});
    if (cell == previous && times.back().seconds != kUnknownTime)
      return times.push_back(times.back());
    const std::optional<WrittenTime> time = read(previous = cell);
    if (!time || !std::isfinite(time->seconds)) {
      fail("line ", table.lines[row], ": expected ", encoding.dates ? "a date" : "a number",
           " as the time in the column ", quote(column.name), ", but found ", quote(cell),
           "; mend it, or list it with --missing");
    }
    const bool stands_in = scale == TimeScale::calendar && !table.labelled && time->is_epoch();
    times.push_back(stands_in ? WrittenTime{kUnknownTime} : *time);
  });
  if (!table.labelled) column.cells.release();
  return times;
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

/// Whether the labels' earliest time names a zone. No later row can change that.
bool are_labels_zoned(const RelatedTable& labelled, const RelatedTables& tables,
                      const WrittenTimes& written) {
  std::pair first(kUnknownTime, false);
  std::set<std::string> met{labelled.name};
  for (std::vector open{&labelled}; !open.empty();) {
    const RelatedTable& table = *open.back();
    open.pop_back();
    if (table.has_own_time()) {
      for (const WrittenTime& time : written.at(table.name))
        first = std::min(first, {time.seconds, time.clock == WrittenTime::Clock::zoned});
      continue;
    }
    for (const ForeignKey& key : *table.keys().fkeys) {
      if (met.insert(key.table).second) open.push_back(&tables.at(key.table));
    }
  }
  return first.second;
}

void set_own_times(const WrittenTimes& written, RelatedTables& tables, const auto& instant_of) {
  for (const auto& [name, cells] : written) {
    std::vector<double>& times = tables.at(name).times;
    make_room(times, cells.size());
    times.resize(cells.size());
    std::ranges::transform(cells, times.begin(), instant_of);
  }
}

}  // namespace

std::vector<double> read_row_times(RelatedTables& tables, const DatabaseEncoding& encoding) {
  if (encoding.scale == TimeScale::none) return {};
  Names heirs, undated;
  WrittenTimes written;
  for (auto& entry : tables) {
    RelatedTable& table = entry.second;
    if (table.has_own_time()) {
      table.use([&] { written[table.name] = read_own_times(table, encoding.scale); });
    } else if (!table.keys().from_keys) {
      (table.dated ? heirs : undated).push_back(table.name);
    }
  }
  RelatedTable& labelled = tables.at(encoding.labelled);
  const bool zoned = are_labels_zoned(labelled, tables, written);
  set_own_times(written, tables, [&](const WrittenTime& time) { return time.earliest(zoned); });
  if (!labelled.has_own_time()) inherit_times(tables);
  std::vector<double> item_times = labelled.times;
  if (encoding.scale == TimeScale::calendar)
    set_own_times(written, tables, [&](const WrittenTime& time) { return time.latest(zoned); });
  inherit_times(tables);
  if (!heirs.empty()) {
    note(labelled.notes, "each row of ", quote_list(heirs),
         " takes the latest time of the rows that it refers to; one that came about later leaks "
         "the future, and needs a time of its own");
  }
  if (!undated.empty())
    note(labelled.notes, "found no time in ", quote_list(undated),
         ", so those rows are seen at any date");
  for (auto& entry : tables) entry.second.use([&] { note_unknown_times(entry.second); });
  return item_times;
}

}  // namespace cugat
