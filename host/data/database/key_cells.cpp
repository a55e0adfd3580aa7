#include "host/data/database/key_cells.h"

#include "host/data/splits/splits.h"

namespace cugat {
namespace {

constexpr Index kSampledKeys = 10000;
constexpr std::size_t kKeysAtOnce = 4096;

/// The first id that is empty or repeated, among those that pass test(row, id).
std::string first_flaw(const RowSet& table, const Column& column, const auto& test) {
  std::string flaw;
  NodeIds seen;
  std::vector<std::int64_t> lines;
  for_each_id(column, [&](Index row, std::string_view id) {
    if (!flaw.empty() || !test(row, id)) return;
    const std::int64_t line = table.lines[row];
    if (id.empty()) {
      flaw = text("it is empty on line ", line);
    } else if (const Index number = seen.add(id); number < std::ssize(lines)) {
      flaw = text(quote(id), " on line ", line, " is repeated from line ", lines[number]);
    }
    append(lines, line);
  });
  return flaw;
}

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

/// In a later dump, that means that the ids are written in another way.
void refuse_all_dangling(const RelatedTable& table, const ForeignKey& key, const RelatedTable& to) {
  const std::vector<Index>& rows = table.referred.back();
  if (table.learned == nullptr || to.rows() == 0 || std::ranges::count(rows, kDanglingKey) == 0 ||
      std::ranges::max(rows) >= 0)
    return;
  fail("no key in ", table.quoted(key.column), " names a row of ", quote(key.table),
       "; the two tables must write their ids in the same way");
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
  const auto counts = [&](std::string_view id) { return !allows_nulls || !is_null_key(table, id); };
  std::string flaw = first_flaw(table, column, [&](Index row, std::string_view id) {
    return row < kSampledKeys && counts(id);
  });
  if (!flaw.empty() || table.rows() <= kSampledKeys) return flaw;

  // Hashes take far less memory than an index of every id would.
  const std::hash<std::string_view> hash;
  std::vector<std::size_t> hashes, repeated;
  make_room(hashes, table.rows());
  for_each_id(column, [&](Index, std::string_view id) {
    if (counts(id)) (id.empty() ? repeated : hashes).push_back(hash(id));
  });
  std::sort(hashes.begin(), hashes.end());
  for (std::size_t at = 1; at < hashes.size(); ++at) {
    if (hashes[at] == hashes[at - 1]) repeated.push_back(hashes[at]);
  }
  if (repeated.empty()) return "";
  std::sort(repeated.begin(), repeated.end());
  return first_flaw(table, column, [&](Index, std::string_view id) {
    return std::ranges::binary_search(repeated, hash(id));
  });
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
      refuse_all_dangling(table, key, tables.at(key.table));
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
      if (!table.labelled && !table.is_time(column) &&
          (column.role == Role::id || column.role == Role::key))
        column.cells.release();
    }
  }
}

}  // namespace cugat
