// Finding the column that says when each row of a table came about.
#include <array>

#include "host/data/column_names.h"
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_names.h"
#include "host/data/database/related_tables.h"

namespace cugat {
namespace {

/// Less their blanks and underscores.
constexpr auto kGenericTimes = std::to_array<std::string_view>(
    {"date",        "time",       "datetime",   "timestamp",    "ts",
     "created",     "createdat",  "createdon",  "createddate",  "createdtime",
     "createdutc",  "createdate", "createtime", "creationdate", "creationtime",
     "datecreated", "eventdate",  "eventtime",  "asof",         "asofdate"});
constexpr auto kTimeSuffixes =
    std::to_array<std::string_view>({"date", "time", "datetime", "timestamp", "ts", "at"});
constexpr auto kEndingWords = std::to_array<std::string_view>(
    {"last",       "latest",    "update",    "updated",    "modified", "changed", "edited",
     "closed",     "close",     "end",       "ended",      "until",    "expiry",  "expires",
     "expiration", "deleted",   "cancelled", "canceled",   "churn",    "churned", "due",
     "finished",   "completed", "resolved",  "terminated", "death",    "died"});
constexpr auto kBirthWords = std::to_array<std::string_view>(
    {"dob", "birth", "born", "birthday", "birthdate", "dateofbirth"});

bool has_word_of(const std::string& name, const auto& wanted) {
  const Names words = words_of(name);
  return std::ranges::find_first_of(words, wanted) != words.end();
}

bool is_year(const std::string& name) { return lower(name) == "year"; }

/// Whether the name says only that it is the row's time, as "date" or the "order_date" of "orders".
bool is_generic_time(const std::string& name, const RelatedTable& table, const Names& given) {
  const Names words = words_of(name);
  if (std::ranges::count(kGenericTimes, joined_words(words)) > 0 || find_column(given, {name}))
    return true;
  return words.size() > 1 && std::ranges::count(kTimeSuffixes, words.back()) > 0 &&
         names_table(std::span(words).first(words.size() - 1), table.name);
}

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
    if (!(column.open || is_key || is_chosen) || names_a_birth(column.name) || is_year(column.name))
      continue;
    const TimeSample sample(table, column);
    if (is_key && 2 * sample.dates <= sample.filled) continue;
    if (sample.clocks > 0 && 2 * sample.dates <= sample.filled) continue;
    const bool generic = is_generic_time(column.name, table, given);
    const bool is_compact = speaks_of_time(column.name) && 2 * sample.compact_dates > sample.filled;
    if (holds_times(column, sample) || is_compact ||
        (generic && (2 * sample.numbers > sample.filled || table.rows() == 0))) {
      if (generic || !is_chosen) {
        (generic ? found.generic : found.others).push_back(column.name);
      } else if (!has_word_of(column.name, kEndingWords)) {
        found.chosen.push_back(column.name);
      }
    } else if (column.open &&
               (generic ? lower(column.name) != "time" || sample.filled == 0
                        : sample.filled > 0 && has_word_of(column.name, Names{"date"}))) {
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
  const auto is_ending = [](const std::string& name) { return has_word_of(name, kEndingWords); };
  const auto best = std::ranges::min_element(likely, {}, is_ending);
  table.keys().time_col = likely.empty() ? "" : *best;
  if (likely.empty()) return;
  if (&likely == &found.unread) {
    table.time_doubts.push_back(
        text(table.quoted(*best), " is named as a time, but its cells cannot be read as times"));
  } else if (likely.size() > 1) {
    table.time_doubts.push_back(
        text("each of ", quote_list(likely), " could be the time of ", quote(table.name)));
  } else if (is_ending(*best)) {
    table.time_doubts.push_back(text(table.quoted(*best),
                                     " speaks of an update or an end, and may not be the time "
                                     "at which its row came about"));
  }
}

/// A year is the time only where no table has a finer one. Elsewhere it is a feature, as a film's
/// is, unless its rows are records that nothing else dates.
void weigh_years(const std::vector<RelatedTable*>& undated, RelatedTables& tables) {
  bool has_calendar = false;
  for (auto& [name, table] : tables) has_calendar |= scale_of_times(table) == TimeScale::calendar;
  mark_dated_tables(tables);
  for (RelatedTable* table : undated) {
    const Column* year = table->find("year");
    if (year == nullptr || !year->open || !holds_times(*year, TimeSample(*table, *year))) continue;
    if (!has_calendar) {
      table->keys().time_col = year->name;
    } else if (!table->dated && !is_referred_to(*table, tables)) {
      table->time_doubts.push_back(
          text(table->quoted(year->name), " could be its time, but the other tables have dates"));
    }
  }
}

/// A "day" or a "step" that the labels share with another table may date both, or be a feature.
void weigh_counters(const std::vector<RelatedTable*>& undated, RelatedTables& tables) {
  mark_dated_tables(tables);
  const auto labelled = std::ranges::find(undated, true, &RelatedTable::labelled);
  if (labelled == undated.end() || (*labelled)->dated) return;
  for (const char* name : {"day", "step", "t", "tick", "week", "month", "period"}) {
    std::vector<RelatedTable*> holders = undated;
    std::erase_if(holders, [&](RelatedTable* table) {
      const Column* column = table->find(name);
      if (column == nullptr || !column->open) return true;
      const TimeSample sample(*table, *column);
      return 2 * sample.numbers <= sample.filled;
    });
    if (holders.size() < 2 || std::ranges::count(holders, *labelled) == 0) continue;
    for (RelatedTable* table : holders) table->keys().time_col = table->find(name)->name;
    return (*labelled)->time_doubts.push_back(
        text((*labelled)->quoted(name), " could be a feature, or the time of the labels"));
  }
}

}  // namespace

bool may_name_time(const std::string& column) {
  return speaks_of_time(column) ||
         std::ranges::count(kGenericTimes, joined_words(words_of(column))) > 0;
}

bool names_a_birth(const std::string& column) { return has_word_of(column, kBirthWords); }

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
    find_time(table, given);
    if (table.keys().time_col->empty()) undated.push_back(&table);
  }
  if (undated.empty()) return;
  weigh_years(undated, tables);
  weigh_counters(undated, tables);
}

}  // namespace cugat
