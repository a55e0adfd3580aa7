// Entry (i, j) of a Matrix Market file is an edge from i to j.
#include <array>
#include <numeric>

#include "host/data/matrices.h"
#include "host/data/tables/tables.h"
#include "host/io/number_reader.h"

namespace cugat {
namespace {

std::int64_t read_number(Table& table, std::size_t column, std::string_view what,
                         std::int64_t least, std::int64_t most) {
  const std::string_view cell = column < table.row().size() ? table.row()[column] : "";
  const std::optional<std::int64_t> number = parse_integer(cell);
  if (!number || *number < least || *number > most) {
    table.fail_here("expected ", what, " from ", least, " to ", most, ", but found ", quote(cell));
  }
  return *number;
}

/// The node of each row of the matrix.
std::vector<Index> match_rows(Index rows, const NodeIds& ids, Notes notes) {
  if (rows != ids.size()) {
    fail("the matrix has ", rows, " rows, but the node table has ", ids.size());
  }
  std::vector<Index> nodes;
  for (const Index first_id : {1, 0}) {
    for (nodes.clear(); std::ssize(nodes) < rows;) {
      const std::optional<Index> node = ids.find(std::to_string(std::ssize(nodes) + first_id));
      if (!node) break;
      nodes.push_back(*node);
    }
    if (std::ssize(nodes) < rows) continue;
    if (first_id == 0) {
      note(notes, "took row 1 of the matrix to be the node with id 0");
    }
    return nodes;
  }
  note(notes, "matched the rows of the matrix to the node table by their order");
  nodes.resize(rows);
  std::iota(nodes.begin(), nodes.end(), 0);
  return nodes;
}

/// Adds the values of the entry, or of its mirror image in a matrix of that symmetry.
void add_values(Table& table, std::string_view symmetry, EdgeSet& edges) {
  const std::size_t count = edges.columns.size();
  if (!edges.wanted || count == 0) return;
  if (table.row().size() != 2 + count) {
    table.fail_here("expected two indices and ", counted(std::ssize(edges.columns), "value"),
                    ", but found ", table.row().size(), " cells");
  }
  std::array<std::string, 2> values;
  for (std::size_t at = 0; at < count; ++at) {
    std::string& value = values[at] = table.row()[2 + at];
    if (!parse_number(value)) table.fail_here("expected a number, but found ", quote(value));
    if (symmetry != "skew-symmetric" && (symmetry != "hermitian" || at == 0)) continue;
    const bool negative = value.starts_with('-');
    value.replace(0, negative || value.starts_with('+') ? 1 : 0, negative ? "" : "-");
  }
  const std::array<std::string_view, 2> row{values[0], values[1]};
  edges.add_cells(table.line(), std::span(row).first(count));
}

}  // namespace

void read_matrix_market(Table& table, const NodeIds* ids, NodeSet& set, EdgeSet& edges) {
  const std::string banner = lower(table.first_line());
  const std::vector<std::string_view> words = split(banner, " \t");
  if (words.size() != 5 || words[1] != "matrix" || words[2] != "coordinate") {
    fail("line 1: expected '%%MatrixMarket matrix coordinate FIELD SYMMETRY', but found ",
         quote(table.first_line()));
  }
  const bool one_triangle = words[4] != "general";
  if (words[3] == "complex") {
    edges.add_column("real");
    edges.add_column("imaginary");
  } else if (words[3] != "pattern") {
    edges.add_column("weight");
  }

  if (!table.next()) fail("it has no line of sizes");
  const auto rows = static_cast<Index>(read_number(table, 0, "a number of rows", 1, kMaxIndex));
  const std::int64_t columns = read_number(table, 1, "a number of columns", 1, kMaxIndex);
  const std::int64_t claimed = read_number(table, 2, "a number of entries", 0, kMaxIndex);
  if (columns != rows) {
    table.fail_here("expected a square matrix, but it is ", rows, " x ", columns);
  }
  const std::vector<Index> nodes =
      ids != nullptr ? match_rows(rows, *ids, set.notes) : std::vector<Index>();

  std::int64_t entries = 0;
  for (; table.next(); ++entries) {
    std::array<Index, 2> ends{};
    for (std::size_t end = 0; end < ends.size(); ++end) {
      const auto row = static_cast<Index>(read_number(table, end, "an index", 1, rows) - 1);
      ends[end] = nodes.empty() ? row : nodes[row];
    }
    edges.connect(set, ends[0], ends[1], table.line());
    add_values(table, "general", edges);
    if (!one_triangle || ends[0] == ends[1]) continue;
    edges.connect(set, ends[1], ends[0], table.line());
    add_values(table, words[4], edges);
  }
  if (entries != claimed) {
    fail("the line of sizes claims ", claimed, " entries, but there are ", entries);
  }
  if (ids != nullptr) return;

  check_claimed_nodes(rows, entries);
  for (Index row = 0; row < rows; ++row) set.add(std::to_string(row + 1));
}

}  // namespace cugat
