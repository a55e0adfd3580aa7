// Doubting what could show a dated label its future: a time that was missed, and what came later.
#include "host/data/columns/time_cells.h"
#include "host/data/database/key_names.h"
#include "host/data/database/related_tables.h"
#include "host/data/database/time_names.h"

namespace cugat {
namespace {

bool refers_to_times(const RelatedTable& table, const Column& column, const RelatedTables& tables) {
  return std::ranges::any_of(*table.keys().fkeys, [&](const ForeignKey& key) {
    return key.column == column.name && tables.at(key.table).has_own_time();
  });
}

/// A column that may be the time of a table in which none was found, or null.
const Column* find_missed_time(const RelatedTable& table, const RelatedTables& tables) {
  if (!table.infers_time || table.has_own_time()) return nullptr;
  for (const Column& column : table.columns) {
    const bool is_key = column.role == Role::key || column.role == Role::id;
    if (!(column.open || is_key) || names_a_birth(column.name, table.name) ||
        refers_to_times(table, column, tables))
      continue;
    const TimeSample sample(table, column);
    if (sample.filled == 0 || sample.clocks > 0) continue;
    if (hints_at_time(column.name) ||
        (!is_key && !KeyName(column.name).marked && sample.has_numbered_dates()))
      return &column;
  }
  return nullptr;
}

void doubt_missed_time(RelatedTable& table, const Column& column, bool has_calendar) {
  table.keys().time_col = column.name;
  const TimeSample sample(table, column);
  const bool is_read = 2 * sample.numbers > sample.filled &&
                       (!has_calendar || scale_of_times(table) == TimeScale::calendar);
  table.doubts.push_back(text(table.quoted(column.name),
                              " could be a feature, or the time of its rows",
                              is_read ? "" : text(", but", kUnreadTimes)));
}

/// The guess leaves such a key out.
void doubt_later_keys(RelatedTable& table) {
  std::erase_if(*table.keys().fkeys, [&](const ForeignKey& key) {
    const bool is_later =
        (speaks_of_an_ending(key.column) && !names_table(KeyName(key.column).stem, key.table)) ||
        (speaks_of_a_later_event(key.column) && !speaks_of_a_later_event(table.name));
    if (is_later) {
      table.doubts.push_back(text(table.quoted(key.column), " is a key to ", quote(key.table),
                                  " that may have been written after its row came about, so list "
                                  "it in fkeys only if it was not"));
    }
    return is_later;
  });
}

/// The guess leaves such a table out, if it can.
void doubt_later_rows(RelatedTable& table, const RelatedTables& tables) {
  if (table.labelled || !table.infers_time || table.has_own_time() || table.keys().fkeys->empty() ||
      !speaks_of_a_later_event(table.name))
    return;
  table.keys().ignore = !is_referred_to(table, tables);
  table.doubts.push_back(text(quote(table.name),
                              " has no time, and its rows may have come about after those that "
                              "they refer to, so give it a column of times, or 'time_col: null' "
                              "if they did not"));
}

}  // namespace

void doubt_times(const RelatedTable& labelled, RelatedTables& tables) {
  if (!labelled.dated && labelled.time_doubts.empty() &&
      find_missed_time(labelled, tables) == nullptr)
    return;
  const bool has_calendar = has_calendar_times(tables);
  for (auto& [name, table] : tables) {
    if (const Column* column = find_missed_time(table, tables))
      doubt_missed_time(table, *column, has_calendar);
    doubt_later_rows(table, tables);
  }
  for (auto& [name, table] : tables) {
    if (table.infers_keys) doubt_later_keys(table);
  }
}

}  // namespace cugat
