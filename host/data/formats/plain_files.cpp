#include "host/data/formats/plain_files.h"

#include <algorithm>
#include <cmath>

#include "host/data/formats/item_rows.h"
#include "host/io/strings.h"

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
                        const RowCount& count, std::vector<Column>& columns,
                        std::vector<std::int64_t>& lines) {
  const std::size_t first = columns.size();
  const auto start = [&] {
    columns.resize(first);
    lines.clear();
  };
  const auto add = [&](std::span<const std::string_view> row, std::int64_t line) {
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (lines.empty()) {
        columns.emplace_back().name = row.size() == 1 ? name : text(name, '_', at);
        columns.back().coded = coded;
      }
      if (!parse_number(row[at]) && !is_missing(row[at])) {
        fail("expected a number, but found ", quote(row[at]));
      }
      columns[first + at].cells.add(row[at]);
    }
    append(lines, line);
  };
  read_item_rows(file, count, EmptyEnd::stray_delimiter, {start, add});
}

void encode_plain_columns(std::vector<Column> columns, std::vector<std::int64_t> lines,
                          const ReadOptions& options, const Encoding& earlier, Dataset& dataset,
                          Encoding& encoding) {
  const ReadOptions reading{
      {.decimal_mark = DecimalMark::point, .missing_marks = options.missing_marks}};
  ColumnTable table{.options = reading,
                    .earlier = earlier,
                    .columns = std::move(columns),
                    .lines = std::move(lines)};
  const Names names = names_of(table.columns);
  const auto choose = [&](const std::string& name, Role role) {
    if (const auto at = find_column(names, {name})) table.columns[*at].choose(role);
  };
  for (const std::string& name : options.ignored_columns) choose(name, Role::ignored);
  for (const auto& [name, kind] : options.column_kinds) choose(name, role_of(kind));
  Names lacking;
  for (const ColumnEncoding& column : earlier.columns) {
    const auto found = std::ranges::find(table.columns, column.name, &Column::name);
    if (found == table.columns.end()) {
      if (is_feature(column.role)) lacking.push_back(column.name);
    } else if (found->open || found->role == column.role) {
      found->replay(column);
    }
  }
  if (!lacking.empty()) fail("the model takes columns that the nodes lack: ", quote_list(lacking));
  if (table.columns.empty()) return;

  infer_kinds(table, dataset);
  order_as_earlier(table);
  encode_features(table, DecimalMark::point, DateOrder::day_first, dataset);
  note_columns(table, dataset);
  for (const ColumnEncoding& column : table.columns) encoding.columns.push_back(column);
}

}  // namespace cugat
