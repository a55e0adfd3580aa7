#include "host/data/database/key_cells.h"

#include "host/data/splits/splits.h"

namespace cugat {
namespace {

constexpr Index kSampledKeys = 10000;
constexpr std::size_t kKeysAtOnce = 4096;

/// Finds the row of `to` that each cell of `column` names.
std::vector<Index> follow_key(const RelatedTable& from, const Column& column, RelatedTable& to) {
  const NodeIds& ids = index_of_table(to);
  std::vector<Index> rows, found;
  make_room(rows, from.rows());
  std::vector<std::string_view> cells;
  const auto look_up = [&] {
    ids.find_many(cells, found);
    for (std::size_t at = 0; at < cells.size(); ++at) {
      const Index none = found[at] >= 0 || is_null_key(from, cells[at]) ? kNullKey : kDanglingKey;
      rows.push_back(found[at] >= 0 ? found[at] : ids.find(cells[at]).value_or(none));
    }
    cells.clear();
  };
  column.cells.for_each([&](Index, std::string_view cell) {
    cells.push_back(cell);
    if (cells.size() == kKeysAtOnce) look_up();
  });
  look_up();
  return rows;
}

void note_dangling(const RelatedTable& table, const Column& column, const ForeignKey& key) {
  const std::vector<Index>& rows = table.referred.back();
  const auto first = static_cast<Index>(std::ranges::find(rows, kDanglingKey) - rows.begin());
  if (first == table.rows()) return;
  column.cells.all_of([&](Index row, std::string_view cell) {
    if (row < first) return true;
    note(table.notes, table.quoted(key.column), " has ",
         counted(std::ranges::count(rows, kDanglingKey), "key"), " that ", quote(key.table),
         " lacks, such as ", quote(cell), " on line ", table.lines[row],
         "; joined those to nothing");
    return false;
  });
}

/// Gives a table that has no file a row for each new id of a key to it.
void add_rows_from_key(const RelatedTable& from, const Column& column, RelatedTable& to) {
  if (!to.index) to.index.emplace();
  for_each_id(column, [&](Index, std::string_view id) {
    if (is_null_key(from, id) || to.index->add(id) < to.size) return;
    append(to.lines, 0);
    append(to.hashes, draw_of(id, 0));
    to.add(std::string(id));
  });
}

void take_primary_key(RelatedTable& table, bool keeps_ids) {
  const Column& column = table.column(*table.keys().pkey);
  make_room(table.hashes, table.rows());
  if (keeps_ids) make_room(table.ids, table.rows());
  for_each_id(column, [&](Index, std::string_view id) {
    table.hashes.push_back(draw_of(id, 0));
    if (keeps_ids) table.ids.emplace_back(id);
  });
}

/// Hashes each row's keys as they are written, which no row of another table can change.
void hash_foreign_keys(RelatedTable& table) {
  make_room(table.hashes, table.rows());
  table.hashes.resize(table.rows());
  for (const ForeignKey& key : *table.keys().fkeys) {
    for_each_id(table.column(key.column), [&](Index row, std::string_view id) {
      table.hashes[row] = draw_of(is_null_key(table, id) ? "" : id, table.hashes[row]);
    });
  }
}

}  // namespace

std::string flaw_of_key(const RowSet& table, const Column& column, bool allows_nulls) {
  std::string flaw;
  NodeIds seen;
  std::vector<Index> rows;
  column.cells.all_of([&](Index row, std::string_view cell) {
    if (allows_nulls && is_null_key(table, cell)) return true;
    const Index number = seen.add(plain_id(cell));
    if (cell.empty()) {
      flaw = text("it is empty on line ", table.lines[row]);
    } else if (number < std::ssize(rows)) {
      flaw = text(quote(cell), " on line ", table.lines[row], " is repeated from line ",
                  table.lines[rows[number]]);
    }
    append(rows, row);
    return flaw.empty();
  });
  return flaw;
}

NodeIds index_of_column(const Column& column) {
  NodeIds ids;
  for_each_id(column, [&](Index, std::string_view id) { ids.add(id); });
  return ids;
}

const NodeIds& index_of_table(RelatedTable& table) {
  if (!table.index) table.index = index_of_column(table.column(*table.keys().pkey));
  return *table.index;
}

KeyMatch::KeyMatch(const RowSet& table, const Column& column, const NodeIds& ids) {
  const Index stride = table.rows() / kSampledKeys + 1;
  column.cells.for_each([&](Index row, std::string_view cell) {
    if (row % stride != 0 || is_null_key(table, cell)) return;
    ++filled;
    numbers += parse_number(cell) ? 1 : 0;
    if (ids.find(cell)) {
      ++found;
    } else if (stray.empty()) {
      stray = cell;
    }
  });
}

void join_tables(RelatedTables& tables) {
  for (auto& [name, table] : tables) {
    for (const ForeignKey& key : *table.keys().fkeys) {
      RelatedTable& to = tables.at(key.table);
      if (to.keys().from_keys) add_rows_from_key(table, table.column(key.column), to);
    }
  }
  for (auto& [name, table] : tables) {
    for (const ForeignKey& key : *table.keys().fkeys) {
      const Column& column = table.column(key.column);
      table.referred.push_back(follow_key(table, column, tables.at(key.table)));
      note_dangling(table, column, key);
    }
  }
  for (auto& [name, table] : tables) {
    table.index.reset();
    if (table.keys().from_keys) continue;
    table.keys().pkey->empty()
        ? hash_foreign_keys(table)
        : take_primary_key(table, table.labelled || is_referred_to(table, tables));
    for (Column& column : table.columns) {
      if (!table.labelled && (column.role == Role::id || column.role == Role::key))
        column.cells.release();
    }
  }
}

}  // namespace cugat
