// Tables of edges in which a row is not a source and a target.
#include <array>
#include <set>

#include "host/data/column_names.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// The width from which the first column could be row numbers.
constexpr std::size_t kMinDoubtfulWidth = 3;
constexpr std::size_t kMinCountedRows = 3;
/// Row numbers may have gaps, if rows were filtered out, but then it takes more to tell.
constexpr std::size_t kMinRisingRows = 20;
/// A square of numbers this wide is no list of edges with their attributes.
constexpr std::size_t kMinPlainSquare = 6;

using Rows = std::vector<Names>;

bool could_be_node(const std::string& cell, const NodeIds* ids) {
  return ids != nullptr ? ids->find(cell).has_value() : is_whole_id(cell) && cell[0] != '-';
}

bool all_cells(const Rows& rows, const std::function<bool(const std::string&)>& test) {
  return std::ranges::all_of(rows,
                             [&](const Names& row) { return std::ranges::all_of(row, test); });
}

bool has_one_width(const Rows& rows) {
  return std::ranges::all_of(rows, [&](const Names& row) { return row.size() == rows[0].size(); });
}

/// The rows without the first, and without the first column if that has no name.
Rows without_headings(Rows rows) {
  const bool has_index = is_unnamed(rows[0][0]);
  rows.erase(rows.begin());
  for (Names& row : rows) {
    if (has_index && !row.empty()) row.erase(row.begin());
  }
  return rows;
}

bool is_edge_index(const Rows& rows, const NodeIds* ids) {
  return rows.size() == 2 && has_one_width(rows) && rows[0].size() >= kMinDoubtfulWidth &&
         all_cells(rows, [&](const std::string& cell) { return could_be_node(cell, ids); });
}

/// `complete` is false if the file goes on past these rows.
bool is_square_matrix(const Rows& rows, bool complete) {
  if (rows.empty() || !has_one_width(rows)) return false;
  const std::size_t width = rows[0].size();
  const auto value = [](const std::string& cell) {
    const std::optional<double> number = parse_number(cell);
    return number ? number : parse_number(cell, ',');
  };
  if (width < kMinDoubtfulWidth || (complete ? rows.size() != width : rows.size() > width) ||
      !all_cells(rows, [&](const std::string& cell) { return value(cell).has_value(); })) {
    return false;
  }
  bool even_diagonal = true, symmetric = true;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    even_diagonal = even_diagonal && rows[row][row] == rows[0][0];
    for (std::size_t column = 0; column < row; ++column) {
      symmetric = symmetric && rows[row][column] == rows[column][row];
    }
  }
  return even_diagonal || symmetric || (complete && width >= kMinPlainSquare) ||
         all_cells(rows,
                   [&](const std::string& cell) { return value(cell) == 0 || value(cell) == 1; });
}

/// Whether the first row names the columns as the first column names the rows.
bool is_labelled_matrix(const Rows& rows) {
  if (rows.size() <= 2 || rows[1].size() < kMinDoubtfulWidth) return false;
  const std::size_t nodes = rows[1].size() - 1;
  if (rows.size() > nodes + 1 || (rows[0].size() != nodes && rows[0].size() != nodes + 1))
    return false;
  const std::size_t corner = rows[0].size() - nodes;
  if (corner == 1 && parse_number(rows[0][0])) return false;
  if (rows[0] == Names{"", "0", "1"}) return false;  // So pandas heads any two columns.
  for (std::size_t node = 0; node + 1 < rows.size(); ++node) {
    const Names& row = rows[node + 1];
    if (row.size() != nodes + 1 || row[0] != rows[0][corner + node]) return false;
  }
  return true;
}

}  // namespace

bool counts_from_zero(std::span<const std::string> cells) {
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (cells[at] != std::to_string(at)) return false;
  }
  return !cells.empty();
}

void refuse_other_shapes(const Table& table, const std::vector<Names>& rows, const NodeIds* ids) {
  if (rows.size() < 2 || rows[0].empty()) return;
  const std::span<const std::string> top(rows[0]);
  const bool has_headings = counts_from_zero(top.subspan(is_unnamed(top[0]) ? 1 : 0));
  const Rows inner = has_headings ? without_headings(rows) : Rows();
  if (table.is_short() && (is_edge_index(rows, ids) || is_edge_index(inner, ids))) {
    fail(
        "it has two rows of nodes, like an edge_index; transpose it to one edge a line, or if "
        "these are two edges, add a header that names source and target");
  }
  if (is_labelled_matrix(rows) || is_square_matrix(rows, table.is_short()) ||
      is_square_matrix(inner, table.is_short())) {
    fail(
        "it looks like an adjacency matrix; write one edge a line, as numpy.argwhere gives them, "
        "or if each row is an edge, add a header that names source and target");
  }
}

std::string without_digits(std::string id) {
  std::erase_if(id, [](char c) { return c >= '0' && c <= '9'; });
  return id;
}

bool differ_in_digits(const std::string& first, const std::string& second) {
  const std::string stem = without_digits(first);
  return stem == without_digits(second) && (stem == first) == (stem == second);
}

bool could_be_triples(const std::vector<Names>& rows, const NodeIds* ids) {
  if (rows.empty() || !has_one_width(rows) || rows[0].size() < kMinDoubtfulWidth) return false;
  std::array<std::set<std::string_view>, 3> values;
  for (const Names& row : rows) {
    for (std::size_t at = 0; at < values.size(); ++at) values[at].insert(row[at]);
  }
  const auto is_node = [&](std::string_view cell) {
    return ids != nullptr ? ids->find(cell).has_value() : values[0].contains(cell);
  };
  const auto is_word = [](std::string_view cell) {
    return !cell.empty() && cell.find_first_of("+-.0123456789") != 0;
  };
  if (!std::ranges::all_of(values[1], is_word) || std::ranges::any_of(values[1], is_node))
    return false;
  const bool many_words = ids == nullptr && std::ranges::all_of(values[2], is_word) &&
                          values[2].size() > values[1].size();
  return many_words || std::ranges::any_of(values[2], is_node);
}

void refuse_triples(const std::vector<Names>& rows, const NodeIds* ids) {
  if (!could_be_triples(rows, ids)) return;
  fail("its rows could be triples, with a relation such as ", quote(rows.back()[1]),
       " between two nodes; give it the header head,relation,tail, or source,target,relation");
}

bool starts_with_row_numbers(std::span<const Names> rows, const NodeIds* ids) {
  bool counts = true;
  std::int64_t previous = -1;
  std::set<std::string> thirds;
  for (const Names& row : rows) {
    if (row.size() < kMinDoubtfulWidth) return false;
    const std::int64_t number = parse_integer(plain_id(row[0])).value_or(-1);
    // With no node table, ids that are text show themselves only by being alike.
    const bool both_text = ids == nullptr && !parse_number(row[1]) && !parse_number(row[2]);
    if (number <= previous || !(both_text || could_be_node(row[2], ids))) return false;
    counts = counts && (number == previous + 1 || (previous < 0 && number == 1));
    previous = number;
    thirds.insert(row[2]);
  }
  return thirds.size() > 1 && rows.size() >= (counts ? kMinCountedRows : kMinRisingRows);
}

}  // namespace cugat
