// Finding the column that says when each row of a table came about.
#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/related_tables.h"
#include "host/data/database/time_names.h"

namespace cugat {
namespace {

TimeScale scale_of_sample(const TimeSample& sample) {
  if (sample.filled == 0) return TimeScale::none;
  return 2 * (sample.dates + sample.unix_times + sample.compact_dates) > sample.filled
             ? TimeScale::calendar
             : TimeScale::numbers;
}

struct TimeCandidates {
  Names generic, others, chosen;
  Names unread;  ///< Named as dates are, with cells that are no times.
};

TimeCandidates gather_candidates(RelatedTable& table, const Names& given) {
  TimeCandidates found;
  for (const Column& column : table.columns) {
    const bool is_key = column.role == Role::id || column.role == Role::key;
    const bool is_chosen =
        column.chosen && column.role != Role::label && column.role != Role::split;
    if (!(column.open || is_key || is_chosen) || names_a_birth(column.name, table.name) ||
        names_years(column.name))
      continue;
    const TimeSample sample(table, column);
    if (is_key && 2 * sample.dates <= sample.filled) continue;
    if (sample.clocks > 0 && 2 * sample.dates <= sample.filled) continue;
    const bool generic =
        is_generic_time(column.name, table.name) || find_column(given, {column.name});
    const bool is_compact = speaks_of_time(column.name) && 2 * sample.compact_dates > sample.filled;
    if (holds_times(column, sample) || is_compact ||
        (generic && (2 * sample.numbers > sample.filled || table.rows() == 0))) {
      if (generic || !is_chosen) {
        (generic ? found.generic : found.others).push_back(column.name);
      } else if (!speaks_of_an_ending(column.name)) {
        found.chosen.push_back(column.name);
      }
    } else if (column.open &&
               (generic
                    ? lower(column.name) != "time" || sample.filled == 0
                    : sample.filled > 0 && std::ranges::count(words_of(column.name), "date") > 0)) {
      found.unread.push_back(column.name);
    }
  }
  return found;
}

void find_time(RelatedTable& table, const Names& given) {
  const TimeCandidates found = gather_candidates(table, given);
  const Names& likely = !found.generic.empty()  ? found.generic
                        : !found.others.empty() ? found.others
                        : !found.chosen.empty() ? found.chosen
                                                : found.unread;
  const auto best = std::ranges::min_element(likely, {}, speaks_of_an_ending);
  table.keys().time_col = likely.empty() ? "" : *best;
  if (likely.empty()) return;
  const bool generic = &likely == &found.generic;
  const TimeSample sample(table, table.column(*best));
  const auto doubt = [&](const auto&... why) { table.time_doubts.push_back(text(why...)); };
  constexpr const char* kMayNotBe = ", and may not be the time at which its row came about";
  if (&likely == &found.unread) {
    doubt(table.quoted(*best), " is named as a time, but", kUnreadTimes);
  } else if (likely.size() > 1) {
    doubt("each of ", quote_list(likely), " could be the time of ", quote(table.name));
  } else if (speaks_of_an_ending(*best)) {
    doubt(table.quoted(*best), " speaks of an update or an end", kMayNotBe);
  } else if ((generic ? 2 : 10) * (sample.cells - sample.filled) > sample.cells) {
    doubt(table.quoted(*best), " is empty in many rows", kMayNotBe);
  } else if (!generic && !names_an_origin(*best, table.name)) {
    doubt(table.quoted(*best), " may have been written later", kMayNotBe);
  }
}

/// A year is the time only where no table has a finer one. Elsewhere it is a feature, as a film's
/// is, unless its rows are records that nothing else dates.
void weigh_years(const std::vector<RelatedTable*>& undated, RelatedTables& tables) {
  const bool has_calendar = has_calendar_times(tables);
  mark_dated_tables(tables);
  for (RelatedTable* table : undated) {
    const Column* year = table->find("year");
    if (year == nullptr || !year->open || !holds_times(*year, TimeSample(*table, *year))) continue;
    if (!has_calendar) {
      table->keys().time_col = year->name;
    } else if (!table->dated && !is_referred_to(*table, tables)) {
      table->keys().time_col = year->name;
      table->time_doubts.push_back(
          text(table->quoted(year->name), " could be its time, but the other tables have dates"));
    }
  }
}

}  // namespace

bool has_calendar_times(RelatedTables& tables) {
  return std::ranges::any_of(
      tables, [](auto& entry) { return scale_of_times(entry.second) == TimeScale::calendar; });
}

TimeScale scale_of_times(RelatedTable& table) {
  if (!table.has_own_time()) return TimeScale::none;
  return scale_of_sample(TimeSample(table, table.column(*table.keys().time_col)));
}

void mark_dated_tables(RelatedTables& tables) {
  for (auto& [name, table] : tables) table.dated = table.has_own_time();
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto& [name, table] : tables) {
      for (const ForeignKey& key : *table.keys().fkeys) {
        if (!table.dated && !table.keys().timeless && tables.at(key.table).dated)
          changed = table.dated = true;
      }
    }
  }
}

void find_times(RelatedTables& tables) {
  Names given;
  for (const auto& [name, table] : tables) {
    // Of "day", one table's word holds for the others. Of "shipped_date", it does not.
    const std::string column = table.keys().time_col.value_or("");
    if (words_of(column).size() == 1) given.push_back(column);
  }
  std::vector<RelatedTable*> undated;
  for (auto& [name, table] : tables) {
    if (table.keys().time_col) continue;
    table.infers_time = true;
    find_time(table, given);
    if (table.keys().time_col->empty()) undated.push_back(&table);
  }
  if (!undated.empty()) weigh_years(undated, tables);
}

}  // namespace cugat
