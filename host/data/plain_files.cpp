#include "host/data/plain_files.h"

#include <algorithm>
#include <cmath>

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

std::vector<double> read_label_rows(const PlainFile& file, const RowCount& count) {
  std::vector<double> values;
  std::int64_t rows = 0;
  naming(file.name, [&] {
    LineReader lines(file.open());
    CsvSplitter splitter(',');
    std::size_t width = 0;
    while (const std::optional<std::string_view> line = lines.next()) {
      if (splitter.feed(*line) != CsvSplitter::Outcome::complete) {
        fail("line ", lines.number(), ": a quote is out of place");
      }
      std::vector<std::string_view>& cells = splitter.cells();
      if (cells.empty() && (rows >= count.rows || width > 1)) continue;
      if (cells.empty()) cells.emplace_back();
      if (rows++ == 0) width = cells.size();
      if (cells.size() != width) {
        fail("line ", lines.number(), ": expected ",
             counted(static_cast<std::int64_t>(width), "cell"), ", but found ", cells.size());
      }
      for (const std::string_view cell : cells) {
        const double value =
            is_missing(cell) ? std::nan("") : parse_number(cell).value_or(HUGE_VAL);
        if (std::isinf(static_cast<float>(value))) {
          fail("line ", lines.number(), ": expected a finite number, but found ", quote(cell));
        }
        append(values, value);
      }
    }
  });
  count.check(file, rows);
  return values;
}

void read_plain_columns(const PlainFile& file, const std::string& name, bool coded,
                        const RowCount& count, std::vector<Column>& columns,
                        std::vector<std::int64_t>& lines) {
  const std::size_t first = columns.size();
  lines.clear();
  for_each_row(file, 0, [&](Table& table) {
    const std::span<const std::string_view> row = table.row();
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (lines.empty()) {
        columns.emplace_back().name = row.size() == 1 ? name : text(name, '_', at);
        columns.back().coded = coded;
      }
      if (!parse_number(row[at]) && !is_missing(row[at])) {
        table.fail_here("expected a number, but found ", quote(row[at]));
      }
      columns[first + at].cells.add(row[at]);
    }
    append(lines, table.line());
  });
  count.check(file, std::ssize(lines));
}

void encode_plain_columns(std::vector<Column> columns, std::vector<std::int64_t> lines,
                          const LoadOptions& options, const Encoding& earlier, Dataset& dataset,
                          Encoding& encoding) {
  const LoadOptions reading{.decimal_mark = DecimalMark::point,
                            .missing_marks = options.missing_marks};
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
