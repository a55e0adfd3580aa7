// The column of a node table that says what the nodes are called.
#include <array>
#include <unordered_set>

#include "host/data/column_names.h"
#include "host/data/columns/columns.h"

namespace cugat {
namespace {

/// The likeliest first, less their blanks and underscores.
constexpr auto kNameColumns =
    std::to_array<std::string_view>({"name", "title", "displayname", "fullname", "username"});

/// Lower for a likelier name. After the usual ones come such as "product_name".
std::optional<std::size_t> rank_as_names(const Column& column) {
  const bool has_other_use =
      !column.open && (column.role == Role::ignored ? column.chosen : !is_feature(column.role));
  const Names words = words_of(column.name);
  if (has_other_use || words.empty()) return std::nullopt;
  const std::string joined = joined_words(words);
  const std::size_t rank = std::ranges::find(kNameColumns, joined) - kNameColumns.begin();
  if (rank < kNameColumns.size() || words.back() == "name" || words.back() == "title") return rank;
  return std::nullopt;
}

/// Whether most cells are text and differ, as those of Mr and Mrs do not.
bool tells_nodes_apart(const NodeSet& nodes, const Column& column) {
  if (column.cells.is_numeric()) return false;
  std::unordered_set<std::string_view> texts;
  std::size_t filled = 0;
  column.cells.for_each([&](Index, std::string_view cell) {
    if (nodes.missing.among_text(cell)) return;
    ++filled;
    if (!parse_number(cell)) texts.insert(cell);
  });
  return 2 * texts.size() > filled;
}

}  // namespace

bool may_name_nodes(const NodeSet& nodes, const Column& column) {
  return !nodes.of_graphs && rank_as_names(column).has_value();
}

void read_node_names(NodeSet& nodes) {
  const Column* best = nullptr;
  for (const Column& column : nodes.columns) {
    if (!may_name_nodes(nodes, column)) continue;
    if (best != nullptr && rank_as_names(*best) <= rank_as_names(column)) continue;
    if (tells_nodes_apart(nodes, column)) best = &column;
  }
  if (best == nullptr) return;
  best->cells.for_each([&](Index, std::string_view cell) {
    append(nodes.names, std::string(nodes.missing.among_text(cell) || !is_utf8(cell) ? "" : cell));
  });
}

}  // namespace cugat
