#include "host/data/formats/plain_files.h"

#include <algorithm>

#include "host/data/columns/columns.h"
#include "host/io/csv_splitter.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

using RowCells = std::span<const std::string_view>;

/// Takes the rows of a file that has one for each node, edge or graph. Any cell may be empty.
struct ItemRowSink {
  /// Called before the first row. It may be called again, to begin anew.
  std::function<void()> start;
  /// All rows since `start` are as wide. An Error that it throws gets the line.
  std::function<void(RowCells cells, std::int64_t line)> add;
};

/// An unfilled line has delimiters or quotes and no value. A blank one has nothing.
enum class LineKind { filled, unfilled, blank };

struct LineCounts {
  std::int64_t filled = 0, unfilled = 0, blank = 0;
  std::int64_t inner_blank = 0;  ///< Those with a row below them.
  std::int64_t first_blank = 0;  ///< Its line.
  std::size_t width = 1;         ///< Of the first filled row, or else of an unfilled one.

  void add(LineKind kind, RowCells cells, std::int64_t line) {
    if (kind == LineKind::blank) {
      if (blank++ == 0) first_blank = line;
      return;
    }
    if (filled == 0) width = std::max<std::size_t>(cells.size(), 1);
    ++(kind == LineKind::filled ? filled : unfilled);
    inner_blank = blank;
  }
};

char delimiter_in(std::string_view line) {
  for (const char delimiter : {';', ',', '|'}) {
    if (line.find(delimiter) != std::string_view::npos) return delimiter;
  }
  return CsvSplitter::kBlanks;
}

/// Calls visit(kind, cells, line) for each line but the comments.
void for_each_line(const PlainFile& file, const auto& visit) {
  naming(file.name, [&] {
    LineReader lines(file.open());
    std::optional<CsvSplitter> splitter;
    bool settled = false;
    while (const std::optional<std::string_view> next = lines.next()) {
      const std::string_view line = trim(*next);
      const bool is_comment = (line.starts_with('#') || line.starts_with('%')) &&
                              !is_missing(trim(line.substr(0, line.find_first_of(",;|\t"))));
      if (is_comment) continue;
      if (line.empty()) {
        visit(LineKind::blank, RowCells(), lines.number());
        continue;
      }
      const bool filled = line.find_first_not_of("\t;,| \"") != std::string_view::npos;
      if (!settled) splitter.emplace(delimiter_in(line));
      settled = settled || filled;
      try {
        if (splitter->feed(line) != CsvSplitter::Outcome::complete) fail("a quote is out of place");
        visit(filled ? LineKind::filled : LineKind::unfilled, splitter->cells(), lines.number());
      } catch (const Error& error) {
        fail("line ", lines.number(), ": ", error.what());
      }
    }
  });
}

/// Reads a file that has lines with no value among its rows, or empty cells at the end of some.
void read_rows_with_gaps(const PlainFile& file, const RowCount& count, const LineCounts& lines,
                         const ItemRowSink& sink) {
  const bool takes_unfilled = lines.filled != count.rows;
  const std::int64_t written = lines.filled + (takes_unfilled ? lines.unfilled : 0);
  // Blank lines at the end may be more than are needed. Of the others, it is all or none.
  const bool takes_blank = written < count.rows;
  const std::int64_t rows =
      takes_blank ? std::clamp(count.rows, written + lines.inner_blank, written + lines.blank)
                  : written;
  count.check(file, rows);
  naming(file.name, [&] {
    // One byte of the file may stand for a whole row.
    const double cells = static_cast<double>(rows) * static_cast<double>(lines.width);
    require_memory("the data", cells * sizeof(double), free_host_bytes());
  });

  const std::vector<std::string_view> nothing(lines.width);
  std::int64_t taken = 0;
  sink.start();
  for_each_line(file, [&](LineKind kind, RowCells cells, std::int64_t line) {
    if (kind == LineKind::unfilled && !takes_unfilled) return;
    if (kind == LineKind::blank && (!takes_blank || taken == rows)) return;
    if (kind == LineKind::filled && cells.size() != lines.width) {
      fail("expected ", counted(std::ssize(nothing), "cell"), ", but found ", cells.size());
    }
    sink.add(kind == LineKind::filled ? cells : nothing, line);
    ++taken;
  });
}

/// Reads the rows and returns their width. A line with no value is a row of missing values if the
/// count needs it, and is otherwise passed over.
Index read_item_rows(const PlainFile& file, const RowCount& count, EmptyEnd end,
                     const ItemRowSink& sink) {
  // Most files have no gap that needs the counts, and are read just once.
  LineCounts lines;
  std::size_t width = 0;
  bool even = true;
  sink.start();
  for_each_line(file, [&](LineKind kind, RowCells cells, std::int64_t line) {
    lines.add(kind, cells, line);
    if (kind != LineKind::filled) return;
    while (end == EmptyEnd::stray_delimiter && cells.size() > 1 && cells.back().empty()) {
      cells = cells.first(cells.size() - 1);
    }
    if (lines.filled == 1) width = cells.size();
    even = even && cells.size() == width;
    if (even) sink.add(cells, line);
  });
  if (even && lines.filled == count.rows) return static_cast<Index>(width);
  read_rows_with_gaps(file, count, lines, sink);
  return static_cast<Index>(lines.width);
}

}  // namespace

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

std::int64_t count_item_rows(const PlainFile& file, std::int64_t least) {
  LineCounts lines;
  for_each_line(file, [&](LineKind kind, RowCells cells, std::int64_t line) {
    lines.add(kind, cells, line);
  });
  const std::int64_t written = lines.filled + lines.unfilled;
  // Nothing writes a row of several missing values as a blank line.
  const bool strays = lines.width > 1 && written >= least;
  if (lines.inner_blank > 0 && written + lines.inner_blank > least && !strays) {
    fail(file.name, ": line ", lines.first_blank,
         " is empty, and may or may not be a row; write nan for a missing value, or delete it");
  }
  return std::max(written, least);
}

template <class Number>
Index read_number_rows(const PlainFile& file, const RowCount& count, EmptyEnd end,
                       std::vector<Number>& values) {
  const auto add = [&](RowCells row, std::int64_t) {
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
  const auto add = [&](RowCells row, std::int64_t line) {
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
