#include <algorithm>

#include "host/data/columns/missing.h"
#include "host/data/formats/plain_files.h"
#include "host/io/context.h"
#include "host/io/csv_splitter.h"
#include "host/io/input_file.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

using RowCells = std::span<const std::string_view>;

/// A unfilled line has delimiters or quotes and no value. A blank one has nothing.
enum class LineKind { filled, unfilled, blank };

struct LineCounts {
  std::int64_t filled = 0, unfilled = 0, blank = 0;
  std::int64_t inner_blank = 0;  ///< Those with a row below them.
  std::int64_t first_blank = 0;  ///< Its line.
  std::size_t width = 1;         ///< Of the first filled row, or else of a unfilled one.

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
template <class Visit>
void for_each_line(const PlainFile& file, const Visit& visit) {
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

}  // namespace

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

}  // namespace cugat
