#include "host/data/columns/edge_cells.h"

#include <array>
#include <charconv>

#include "host/data/matrices.h"
#include "host/io/limits.h"

namespace cugat {

std::size_t EdgeCells::add_column(std::string name) {
  if (wanted && std::ssize(columns) == kMaxEdgeColumns) {
    fail("the edges have more columns than the limit of ", kMaxEdgeColumns,
         "; --no-edge-features leaves them unread");
  }
  Column& column = columns.emplace_back();
  column.name = std::move(name);
  for (std::size_t edge = 0; edge < lines.size(); ++edge) column.cells.add("");
  return columns.size() - 1;
}

void EdgeCells::add_edge(std::int64_t line, std::span<const std::string_view> cells) {
  if (!wanted) return;
  append(lines, line);
  for (std::size_t at = 0; at < cells.size(); ++at) columns[at].cells.add(cells[at]);
}

void EdgeCells::remove_first_edge() {
  if (lines.empty()) return;
  lines.erase(lines.begin());
  for (Column& column : columns) column.cells.remove_first();
}

EdgeCells EdgeCells::only(std::span<const Index> edges) const {
  EdgeCells kept{
      .wanted = wanted, .file = file, .delimiter = delimiter, .lines = pick_rows(lines, edges)};
  for (const Column& column : columns) {
    Cells& own = kept.columns.emplace_back(column).cells;
    own.release();
    auto next = edges.begin();
    column.cells.for_each([&](Index edge, std::string_view cell) {
      if (next == edges.end() || *next != edge) return;
      own.add(cell);
      ++next;
    });
  }
  return kept;
}

void EdgeCells::add_numbers(const std::string& name, std::span<const double> values,
                            std::size_t width) {
  if (width == 0) return;
  lines.clear();  // Each matrix fills its own columns from the first edge.
  const std::size_t first = columns.size();
  for (std::size_t at = 0; at < width; ++at) add_column(width == 1 ? name : text(name, '_', at));
  if (!wanted) return;
  std::array<char, 32> digits{};
  for (std::size_t at = 0; at < values.size(); ++at) {
    if (at % width == 0) append(lines, std::ssize(lines) + 1);
    const char* end = std::to_chars(digits.begin(), digits.end(), values[at]).ptr;
    columns[first + at % width].cells.add({digits.data(), end});
  }
}

}  // namespace cugat
