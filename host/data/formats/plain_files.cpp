#include "host/data/formats/plain_files.h"

#include "host/data/columns/columns.h"

namespace cugat {

PlainFile plain_file(const std::filesystem::path& path) {
  return {path.string(), [path] { return InputFile(path); }};
}

Index read_within(Table& table, std::size_t column, Index least, Index bound) {
  const std::string_view cell = table.row()[column];
  std::optional<std::int64_t> value = parse_integer(cell);
  if (!value) value = parse_integer(plain_id(cell));
  if (!value || *value < least || *value >= bound) {
    table.fail_here("expected a whole number in [", least, ", ", bound, "), but found ",
                    quote(cell));
  }
  return static_cast<Index>(*value);
}

void RowCount::check(const PlainFile& file, std::int64_t found) const {
  if (found == rows) return;
  fail(file.name, ": expected ", rows, " rows, as in ", given_by, ", but found ", found);
}

template <class Number>
Index read_number_rows(const PlainFile& file, const RowCount& count, EmptyEnd end,
                       std::vector<Number>& values) {
  const auto add = [&](std::span<const std::string_view> row, std::int64_t) {
    for (const std::string_view cell : row) {
      const std::optional<double> number = parse_number(cell);
      const double value = number ? *number : is_missing(cell) ? std::nan("") : HUGE_VAL;
      if (std::isinf(static_cast<float>(value))) {
        fail("expected a finite number, but found ", quote(cell));
      }
      append(values, static_cast<Number>(value));
    }
  };
  return read_item_rows(file, count, end, {[&] { values.clear(); }, add});
}

template Index read_number_rows(const PlainFile&, const RowCount&, EmptyEnd, std::vector<float>&);
template Index read_number_rows(const PlainFile&, const RowCount&, EmptyEnd, std::vector<double>&);

void read_plain_columns(const PlainFile& file, const std::string& name, bool coded,
                        const RowCount& count, RowSet& set) {
  std::vector<Column>& columns = set.columns;
  const std::size_t first = columns.size();
  const auto start = [&] {
    columns.resize(first);
    set.lines.clear();
  };
  const auto add = [&](std::span<const std::string_view> row, std::int64_t line) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (set.lines.empty()) {
        columns.emplace_back().name = row.size() == 1 ? name : text(name, '_', at);
        columns.back().coded = coded;
      }
      if (!parse_number(row[at]) && !is_missing(row[at])) {
        fail("expected a number, but found ", quote(row[at]));
      }
      columns[first + at].cells.add(row[at]);
    }
    append(set.lines, line);
  };
  read_item_rows(file, count, EmptyEnd::stray_delimiter, {start, add});
}

TableEncoding encode_plain_columns(NodeSet& nodes) {
  nodes.options.date_order.reset();
  const auto choose = [&](const std::string& name, Role role) {
    if (Column* column = nodes.find(name)) column->choose(role);
  };
  for (const std::string& name : nodes.options.ignored_columns) choose(name, Role::ignored);
  for (const auto& [name, kind] : nodes.options.column_kinds) choose(name, role_of(kind));
  Names lacking;
  for (const ColumnEncoding& column : nodes.earlier.columns) {
    const auto found = std::ranges::find(nodes.columns, column.name, &Column::name);
    if (found == nodes.columns.end()) {
      if (is_feature(column.role)) lacking.push_back(column.name);
    } else if (found->open || found->role == column.role) {
      found->replay(column);
    }
  }
  if (!lacking.empty()) fail("the model takes columns that the nodes lack: ", quote_list(lacking));
  return nodes.columns.empty() ? TableEncoding() : encode_table(nodes);
}

}  // namespace cugat
