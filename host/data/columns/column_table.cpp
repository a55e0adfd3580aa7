#include "host/data/columns/column_table.h"

#include <algorithm>
#include <map>

#include "host/data/tables/tables.h"

namespace cugat {

Column* ColumnTable::find(Role role) {
  const auto found = std::ranges::find(columns, role, &Column::role);
  return found == columns.end() ? nullptr : &*found;
}

Role role_of(ColumnKind kind) {
  return kind == ColumnKind::number     ? Role::number
         : kind == ColumnKind::category ? Role::category
         : kind == ColumnKind::date     ? Role::date
                                        : Role::ignored;
}

void order_as_earlier(ColumnTable& table) {
  if (table.earlier.columns.empty()) return;
  std::map<std::string, std::size_t> ranks;
  for (const ColumnEncoding& column : table.earlier.columns)
    ranks.emplace(column.name, ranks.size());
  std::ranges::stable_sort(table.columns, {}, [&](const Column& column) {
    const auto found = ranks.find(column.name);
    return found == ranks.end() ? ranks.size() : found->second;
  });
}

void note_columns(const ColumnTable& table, Dataset& dataset) {
  std::map<std::string, Names> ignored, kinds;
  Names with_gaps;
  std::int64_t gaps = 0;
  for (const Column& column : table.columns) {
    if (is_feature(column.role) && column.missing > 0) {
      with_gaps.push_back(column.name);
      gaps += column.missing;
    }
    if (column.chosen || column.replayed || is_unnamed(column.name)) continue;
    if (column.role == Role::ignored) ignored[column.reason].push_back(column.name);
    if (column.role == Role::category) kinds["categories"].push_back(column.name);
    if (column.role == Role::date) kinds["dates"].push_back(column.name);
    if (column.role == Role::time) kinds["times of day"].push_back(column.name);
    if (column.role == Role::duration) kinds["durations, in seconds"].push_back(column.name);
    if (column.role == Role::emptiness)
      kinds["names or free text, and kept only which cells are empty"].push_back(column.name);
  }
  for (const auto& [reason, names] : ignored) {
    dataset.notes.push_back(text("left out ", quote_list(names), ": ", reason));
  }
  for (const auto& [kind, names] : kinds) {
    dataset.notes.push_back(text("took ", quote_list(names), " as ", kind, "; see --column"));
  }
  if (gaps > 0) {
    dataset.notes.push_back(
        text("found ", counted(gaps, "missing value"), " in ", quote_list(with_gaps)));
  }
}

}  // namespace cugat
