#include "host/data/sets.h"

#include <array>
#include <charconv>

#include "host/data/matrices.h"

namespace cugat {

Cells Cells::pick(std::span<const Index> rows) const {
  Cells kept(pick_rows(numbers_, rows));
  auto next = rows.begin();
  const auto take = [&](Index row, std::string_view cell) {
    if (next == rows.end() || *next != row) return;
    kept.add(cell);
    ++next;
  };
  if (!is_numeric()) for_each(take);
  return kept;
}

void Cells::spell_numbers() const {
  for (const double number : numbers_) {
    const std::string cell = spell_number(number);
    make_room(bytes_, cell.size() + 1);
    bytes_.append(cell).push_back('\0');
  }
}

Role role_of(ColumnKind kind) {
  constexpr std::array kRoles{Role::number, Role::category, Role::date,  Role::ignored,
                              Role::text,   Role::list,     Role::vector};
  return kRoles.at(static_cast<std::size_t>(kind));
}

void Column::leave_out_text(std::string why) {
  categories.clear();
  rarities.clear();
  has_other = false;
  std::exchange(has_empty, false) ? assign(Role::emptiness) : ignore(std::move(why));
}

Column* RowSet::find(Role role) {
  const auto found = std::ranges::find(columns, role, &Column::role);
  return found == columns.end() ? nullptr : &*found;
}

Column* RowSet::find(const std::string& wanted) {
  const auto exact = std::ranges::find(columns, wanted, &Column::name);
  if (exact != columns.end()) return &*exact;
  const std::optional<std::size_t> at = find_column(names_of(columns), {wanted});
  return at ? &columns[*at] : nullptr;
}

Index NodeSet::add(std::string id) {
  append(ids, std::move(id));
  return size++;
}

void NodeSet::fill_added_rows() {
  std::vector<float> row;
  for (const Column& column : columns) {
    const std::size_t first = row.size();
    row.resize(first + feature_names_of(column).size(), std::nanf(""));
    if (is_feature(column.role))
      std::ranges::fill(
          std::span(row).subspan(first, column.categories.size() + (column.has_other ? 1 : 0)),
          0.0F);
  }
  row.resize(features.columns, std::nanf(""));
  Features added_row = empty_matrix(features.columns, features.sparse());
  append_row(row, added_row);
  for (Index node = rows(); node < size; ++node) {
    append_entries(added_row, 0, 0, features);
    end_row(features);
  }
  if (!names.empty()) names.resize(size);
  if (!split.empty()) split.resize(size, Split::none);
  if (task == Task::classes) return labels.resize(size, -1);
  const std::size_t added = static_cast<std::size_t>(size - rows()) * outputs();
  make_room(targets, added);
  targets.resize(targets.size() + added, std::nanf(""));
}

void EdgeSet::connect(const NodeSet& nodes, Index source, Index target, std::int64_t line) {
  if (!nodes.graph_ids.empty() && nodes.graph_ids[source] != nodes.graph_ids[target]) {
    fail("line ", line, ": the edge joins ", quote(nodes.ids[source]), " and ",
         quote(nodes.ids[target]), ", which are in different graphs");
  }
  append(ends.sources, source);
  append(ends.targets, target);
}

std::size_t EdgeSet::add_column(std::string column_name) {
  if (wanted && std::ssize(columns) == kMaxEdgeColumns) {
    fail("the edges have more columns than the limit of ", kMaxEdgeColumns,
         "; --no-edge-features leaves them unread");
  }
  Column& column = columns.emplace_back();
  column.name = std::move(column_name);
  for (std::size_t edge = 0; edge < lines.size(); ++edge) column.cells.add("");
  return columns.size() - 1;
}

void EdgeSet::add_cells(std::int64_t line, std::span<const std::string_view> cells) {
  if (!wanted) return;
  append(lines, line);
  for (std::size_t at = 0; at < cells.size(); ++at) columns[at].cells.add(cells[at]);
}

void EdgeSet::add_numbers(const std::string& stem, std::span<const double> values,
                          std::size_t width) {
  if (width == 0) return;
  lines.clear();  // Each matrix fills its own columns from the first edge.
  const std::size_t first = columns.size();
  for (std::size_t at = 0; at < width; ++at) add_column(width == 1 ? stem : text(stem, '_', at));
  if (!wanted) return;
  std::array<char, 32> digits{};
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (at % width == 0) append(lines, std::ssize(lines) + 1);
    const char* end = std::to_chars(digits.begin(), digits.end(), values[at]).ptr;
    columns[first + at % width].cells.add({digits.data(), end});
  }
}

void EdgeSet::keep_cells(std::span<const Index> edges) {
  lines = pick_rows(lines, edges);
  for (Column& column : columns) column.cells.keep(edges);
}

void EdgeSet::fail_no_column(const std::string& wanted_name, const char* option) const {
  fail("no column is named ", quote(wanted_name), " (see ", option, "); the edges have ",
       columns.empty() ? "only their ends" : quote_list(names_of(columns)));
}

}  // namespace cugat
