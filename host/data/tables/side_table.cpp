// A node table that lists one side of a two-sided graph, as movies.csv does beside ratings.csv.
#include "host/data/column_names.h"
#include "host/data/tables/tables.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// A title and a header lie within this many rows.
constexpr std::size_t kRowsToHeader = 20;

/// The names of the two ends, if the edges have a header that says that they are of two kinds.
Names names_of_sides(const Table& edges, const Reading& reading) {
  const ReadOptions& options = reading.options;
  Names chosen{options.source_column, options.target_column};
  if (chosen[0].empty() || chosen[1].empty()) chosen = reading.earlier.end_names;
  for (const Names& row : edges.preview(kRowsToHeader)) {
    if (options.two_sided == true && !chosen.empty() && find_column(row, {chosen[0]}) &&
        find_column(row, {chosen[1]}))
      return chosen;
    if (std::ranges::count(row, Side::source, side_named) == 1 &&
        std::ranges::count(row, Side::target, side_named) == 1) {
      return {*std::ranges::find(row, Side::source, side_named),
              *std::ranges::find(row, Side::target, side_named)};
    }
    if (options.two_sided == true && row.size() == 2 && std::ranges::all_of(row, names_an_id))
      return row;
  }
  return {};
}

}  // namespace

std::string find_listed_side(const Table& nodes, const Table& edges, const Reading& reading) {
  const ReadOptions& options = reading.options;
  const bool learned_otherwise = !options.encoding.empty() && reading.earlier.side_prefixes.empty();
  if (options.two_sided == false || learned_otherwise) return "";
  const Names sides = names_of_sides(edges, reading);
  if (sides.empty()) return "";
  for (const Names& row : nodes.preview(kRowsToHeader)) {
    const Names ids = options.id_column.empty() ? row : Names{options.id_column};
    if (find_column(ids, kUsualIdColumns)) break;
    const bool has_first = find_column(ids, {sides[0]}).has_value();
    if (has_first != find_column(ids, {sides[1]}).has_value()) return sides[has_first ? 0 : 1];
  }
  return "";
}

void join_unlisted_side(const UnlistedSide& side, Reading& reading) {
  const NodeSet& unlisted = side.nodes;
  NodeSet& nodes = reading.nodes;
  Coo& edges = reading.edges.ends;
  Encoding& encoding = reading.encoding;
  const bool lists_sources = side.listed == Side::source;
  encoding.side_prefixes = reading.earlier.side_prefixes;
  if (encoding.side_prefixes.empty())
    encoding.side_prefixes = prefixes_of_sides(encoding.end_names);

  const Index first = nodes.size;
  checked_index(std::int64_t{first} + unlisted.size, "nodes");
  for (Index& end : lists_sources ? edges.targets : edges.sources) end += first;
  for (std::string& id : nodes.ids) id.insert(0, encoding.side_prefixes[lists_sources ? 0 : 1]);
  for (const std::string& id : unlisted.ids)
    nodes.add(encoding.side_prefixes[lists_sources ? 1 : 0] + id);
  std::vector<Side>& sides = reading.dataset.sides;
  sides.assign(first, side.listed);
  sides.resize(nodes.size, lists_sources ? Side::target : Side::source);
  note(nodes.notes, "took the graph as two-sided, and the node table as that of its ",
       lists_sources ? "sources" : "targets", ", such as ", quote(nodes.ids.front()), "; the ",
       counted(unlisted.size, lists_sources ? "target" : "source"), ", such as ",
       quote(nodes.ids.back()), ", have no row, so their features are missing");
}

}  // namespace cugat
