#include <set>

#include "host/data/column_names.h"
#include "host/data/tables/tables.h"

namespace cugat {
namespace {

/// The fewest edges below a line of counts. Among fewer, a real edge may give the counts by chance.
constexpr std::int64_t kMinCountedEdges = 50;
constexpr std::size_t kMinEdgesBelowHeader = 10;

bool is_in_later_edge(const Coo& edges, Index node) {
  return std::find(edges.sources.begin() + 1, edges.sources.end(), node) != edges.sources.end() ||
         std::find(edges.targets.begin() + 1, edges.targets.end(), node) != edges.targets.end();
}

/// Counts the edges whose two nodes have no other.
std::int64_t count_lone_edges(const Coo& edges, Index nodes) {
  std::vector<Index> degrees(nodes);
  for (const Index node : edges.sources) ++degrees[node];
  for (const Index node : edges.targets) ++degrees[node];
  std::int64_t lone = 0;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge)
    lone += degrees[edges.sources[edge]] == 1 && degrees[edges.targets[edge]] == 1 ? 1 : 0;
  return lone;
}

/// Removes the first edge, and with `prune` its nodes too, unless another edge has them.
void remove_first_edge(bool prune, NodeSet& nodes, Coo& edges) {
  std::set<Index, std::greater<>> lone{edges.sources[0], edges.targets[0]};
  std::erase_if(lone, [&](Index node) { return !prune || is_in_later_edge(edges, node); });
  edges.sources.erase(edges.sources.begin());
  edges.targets.erase(edges.targets.begin());
  for (const Index node : lone) {
    nodes.ids.erase(nodes.ids.begin() + node);
    --nodes.size;
    for (Index& source : edges.sources) source -= source > node ? 1 : 0;
    for (Index& target : edges.targets) target -= target > node ? 1 : 0;
  }
}

}  // namespace

FirstLine::FirstLine(const Row& row, const NodeIds* ids)
    : line_(row.line),
      has_table_(ids != nullptr),
      first_(parse_integer(row.cells[0]).value_or(-1)),
      second_(parse_integer(row.cells[1]).value_or(-1)),
      like_header_(counts_from_zero(Names(row.cells.begin(), row.cells.end()))),
      has_number_(
          !row.dictionary.empty() ||
          std::ranges::any_of(
              row.cells, [](std::string_view cell) { return parse_number(cell).has_value(); })),
      cells_(row.cells.size()) {
  if (ids == nullptr || (ids->find(row.cells[0]) && ids->find(row.cells[1]))) return;
  is_edge_ = false;
  set_aside_ = like_header_ || (first_ == ids->size() && second_ >= 0);
}

/// The count of an undirected graph's edges may be half its rows.
bool FirstLine::counts_edges(std::int64_t later_rows) const {
  return second_ == later_rows || (second_ > 0 && later_rows % 2 == 0 && second_ == later_rows / 2);
}

std::string FirstLine::name() const {
  return text("line ", line_, " of the edges (", first_, ' ', second_, ')');
}

Names FirstLine::take_as_header(NodeSet& nodes, Coo& edges) const {
  if (has_table_ || has_number_ || edges.sources.size() == 1) return {};
  const Names& ids = nodes.ids;
  const Index source = edges.sources[0], target = edges.targets[0];
  const auto is_like_others = [&](Index node) {
    const auto is_like = [&](const std::string& id) { return differ_in_digits(id, ids[node]); };
    const auto is_letter = [](const std::string& id) { return id.size() == 1; };
    return is_in_later_edge(edges, node) ||
           std::ranges::any_of(std::span(ids).subspan(target + 1), is_like) ||
           std::ranges::all_of(ids, is_letter);
  };
  if (source == target || is_like_others(source) || is_like_others(target)) return {};

  Names names{ids[source], ids[target]};
  if (cells_ > 2 || edges.sources.size() <= kMinEdgesBelowHeader ||
      count_lone_edges(edges, nodes.size) > 1) {
    fail("line ", line_, ": ", quote(names[0]), " and ", quote(names[1]),
         " could be a header or an edge; name a header's columns with --source-column and "
         "--target-column, or add the header source,target above an edge");
  }
  remove_first_edge(/*prune=*/true, nodes, edges);
  note(nodes.notes, "took the first row, ", quote_list(names),
       ", as a header, since no other row names either");
  if (names_target_first(names[0], names[1])) {
    std::swap(names[0], names[1]);
    std::swap(edges.sources, edges.targets);
  }
  return names;
}

void FirstLine::settle(std::int64_t later_rows, NodeSet& nodes, Coo& edges) const {
  if (set_aside_) {
    if (!like_header_ && !counts_edges(later_rows)) {
      fail("line ", line_, ": ", first_, ' ', second_,
           " is neither an edge between nodes of the node table nor the counts of the nodes and "
           "the ",
           later_rows, " edges; mend it or delete it");
    }
    return note(nodes.notes, "left out ", name(), ", which is ",
                like_header_ ? "a header" : "the counts of the nodes and edges");
  }
  if (!is_edge_ || first_ < 0 || second_ < 0 || later_rows == 0) return;
  const auto is_lone = [&](Index node) { return !is_in_later_edge(edges, node); };
  if (like_header_) {
    if (!is_lone(edges.sources[0]) || !is_lone(edges.targets[0])) return;
    note(nodes.notes, "took ", name(),
         " as an edge, but no other has its nodes; delete it if it is the header that pandas "
         "writes");
    return;
  }
  if (!counts_edges(later_rows)) return;
  const std::int64_t lone_ends =
      (is_lone(edges.sources[0]) ? 1 : 0) + (is_lone(edges.targets[0]) ? 1 : 0);
  const std::int64_t count = nodes.size - (has_table_ ? 0 : lone_ends);
  if (first_ < count) return;
  if (later_rows < kMinCountedEdges || (first_ != count && second_ != later_rows)) {
    return note(nodes.notes, "took ", name(),
                " as an edge; delete it if it counts the nodes and the edges");
  }
  remove_first_edge(!has_table_, nodes, edges);
  note(nodes.notes, "left out ", name(), ", which is the counts of the nodes and edges");
}

}  // namespace cugat
