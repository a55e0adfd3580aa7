// edges.csv, edge lists with no header, and the .cites file of LINQS.
#include <array>
#include <numeric>

#include "host/data/tables/triples.h"
#include "host/io/arrow_table.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Checks that a row of a file with no header is as wide as the `first`, which is 0 until then.
void check_width(const Row& read, std::size_t& first) {
  const std::span<const std::string_view> row = read.cells;
  if (row.size() < 2)
    read.fail_here("expected a source and a target, but found only ", quote(row[0]));
  // NetworkX ends a line with a dictionary of any length.
  const std::size_t width = row.size() > 2 && row[2].starts_with('{') ? 3 : row.size();
  if (first == 0) first = width;
  if (width != first)
    read.fail_here("expected ", first, " cells, as in the first row, but found ", width);
}

/// Gathers the cells of each row other than its ends.
class OtherCells {
 public:
  OtherCells(Table& table, const Ends& ends, EdgeSet& cells)
      : ends_(ends), cells_(cells), has_header_(!table.header().empty()) {
    cells.delimiter = table.delimiter();
    for (std::size_t at = 0; at < table.header().size(); ++at) {
      if (at != ends.source && at != ends.target) add_column(at, table.header()[at]);
    }
    for (const std::size_t at : positions_) {
      if (!cells.wanted) table.pass_over(at);
      numbers_.emplace_back(cells.wanted ? table.take_numbers(at) : std::vector<double>());
    }
  }

  /// Gives the columns of numbers from memory the values of the rows that became edges.
  void finish() {
    std::vector<Index> rows;
    for (std::size_t at = 0; at < numbers_.size(); ++at) {
      if (!numbers_[at].is_numeric()) continue;
      while (rows.size() < cells_.lines.size())
        append(rows, static_cast<Index>(cells_.lines[rows.size()] - kLineOfFirstRow));
      numbers_[at].keep(rows);
      cells_.columns[at].cells = std::move(numbers_[at]);
    }
  }

  /// Takes the cells of a row that became an edge.
  void take(const Row& read) {
    const std::span<const std::string_view> row = read.cells;
    const bool first = std::exchange(first_, false);
    const bool has_dictionary = !read.dictionary.empty();
    if (first && !has_header_) name_columns(row.size() - (has_dictionary ? 1 : 0));
    if (first) in_use_ = has_dictionary || !positions_.empty();
    if (!in_use_ || (!cells_.wanted && !first)) return;
    row_.assign(cells_.columns.size(), {});
    for (std::size_t at = 0; at < positions_.size(); ++at) {
      if (positions_[at] < row.size()) row_[at] = row[positions_[at]];
    }
    if (has_dictionary) take_dictionary(read);
    cells_.add_cells(read.line, row_);
  }

 private:
  void add_column(std::size_t position, const std::string& name) {
    positions_.push_back(position);
    by_name_.emplace(name, cells_.add_column(name));
  }

  /// Names the columns of a file with no header: one is a weight, and several go by their places.
  void name_columns(std::size_t width) {
    if (ends_.source == 0 && ends_.target == 2) add_column(1, kRelationColumn);
    const std::size_t start = std::max(ends_.source, ends_.target) + 1;
    for (std::size_t at = start; at < width; ++at) {
      add_column(at, width == start + 1 ? "weight" : text("column_", at + 1));
      cells_.columns.back().place = static_cast<std::int64_t>(at) + 1;
    }
  }

  void take_dictionary(const Row& read) {
    const std::optional<DictionaryEntries> entries = split_dictionary(read.dictionary);
    if (!entries && !cells_.wanted) return;
    if (!entries) {
      read.fail_here("expected a dictionary such as {'weight': 2}, but found ",
                     quote(read.dictionary));
    }
    for (const auto& [key, value] : *entries) {
      auto found = by_name_.find(key);
      if (found == by_name_.end()) {
        found = by_name_.emplace(key, cells_.add_column(std::string(key))).first;
        row_.emplace_back();
      }
      row_[found->second] = value;
    }
  }

  const Ends& ends_;
  EdgeSet& cells_;
  bool has_header_, first_ = true, in_use_ = false;
  std::vector<std::size_t> positions_;  ///< In a row, of the columns that no dictionary holds.
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::vector<std::string_view> row_;
  std::vector<Cells> numbers_;  ///< For each column of a header: see Table::take_numbers.
};

/// The ids of each row's ends. Where ids restart in each graph, they are named with it.
class EndIds {
 public:
  /// Call it only if the table has a row.
  EndIds(const Table& table, Ends ends, const GraphScope& scope)
      : ends_(std::move(ends)), graph_(find_column(table.header(), scope.columns)) {
    if (graph_ || scope.reason.empty()) return;
    fail(scope.reason, ", so the edges need a column named ", quote(scope.columns[0]),
         " (see --graph-column)");
  }

  /// The ids of the row's two ends, which last until the next call.
  std::array<std::string_view, 2> of(const Row& read) {
    std::array ids{read.cells[ends_.source], read.cells[ends_.target]};
    if (!graph_) return ids;
    if (graph(read).empty()) read.fail_here("the graph is empty");
    for (std::size_t end = 0; end < ids.size(); ++end) {
      if (!ids[end].empty()) ids[end] = named_[end] = id_in_graph(graph(read), ids[end]);
    }
    return ids;
  }

  bool restart() const { return graph_.has_value(); }

  /// The row's graph, or nothing unless ids restart.
  std::string_view graph(const Row& read) const { return graph_ ? read.cells[*graph_] : ""; }

 private:
  Ends ends_;
  std::optional<std::size_t> graph_;
  std::array<std::string, 2> named_;
};

/// The nodes of an edge list that has no node table.
class DiscoveredNodes {
 public:
  explicit DiscoveredNodes(NodeSet& nodes) : nodes_(nodes) {}

  Index add(std::string_view cell, std::string_view graph, std::int64_t line) {
    std::string id = plain_id(cell);
    const Index node = ids_.add(id);
    if (node < nodes_.size) return node;
    if (!parse_integer(id) && texts_++ == 0) first_text_ = {id, line};
    if (is_missing_text(id) && !first_missing_) first_missing_ = {id, line};
    nodes_.add(std::move(id));
    if (!graph.empty()) add_to_graph(graph, graphs_, nodes_);
    return node;
  }

  const NodeIds& ids() const { return ids_; }

  /// Text among numbers is more often a typo than a node.
  void check_strays() const {
    if (texts_ == 0 || 2 * texts_ > nodes_.size) return;
    if (first_missing_) {
      fail("line ", first_missing_->line, ": expected a node's id, but found ",
           quote(first_missing_->cell));
    }
    note(nodes_.notes, "most ids are whole numbers, but ", quote(first_text_->cell), " on line ",
         first_text_->line, " is not; took it as a node too");
  }

 private:
  NodeSet& nodes_;
  NodeIds ids_, graphs_;
  std::int64_t texts_ = 0;
  std::optional<CellAt> first_text_, first_missing_;
};

/// The edges whose source or target has no row in the node table.
class StrayEdges {
 public:
  /// A .cites file may always name papers that have no row.
  StrayEdges(const NodeIds& ids, bool cites, NodeSet& nodes, EdgeSet& edges)
      : ids_(ids),
        choice_(edges.options.unknown_nodes),
        cites_(cites),
        nodes_(nodes),
        edges_(edges) {
    if (cites && !choice_) choice_ = UnknownNodes::drop;
  }

  void take(const Row& read, std::string_view source, std::string_view target) {
    const std::optional<Index> known_source = ids_.find(source), known_target = ids_.find(target);
    if (!choice_) refuse(read, known_source ? "target" : "source", known_source ? target : source);
    const bool nameless =
        (!known_source && is_missing_text(source)) || (!known_target && is_missing_text(target));
    if (choice_ == UnknownNodes::drop || nameless) {
      if (dropped_++ == 0) first_dropped_ = read.line;
      return;
    }
    const Index from = known_source ? *known_source : add(read, source, target);
    edges_.connect(nodes_, from, known_target ? *known_target : add(read, target, source),
                   read.line);
  }

  /// The same for the one end of a row that the table lists. Returns nothing if the row is dropped.
  std::optional<Index> take_end(const Row& read, std::string_view role, std::string_view id) {
    if (const std::optional<Index> known = ids_.find(id)) return known;
    if (!choice_) refuse(read, role, id);
    if (choice_ == UnknownNodes::add && !is_missing_text(id)) return add(read, id, id);
    if (dropped_++ == 0) first_dropped_ = read.line;
    return std::nullopt;
  }

  void finish() {
    if (added_.size() > 0) {
      note(nodes_.notes, "added ", counted(added_.size(), "node"), " with no row, such as ",
           quote(nodes_.ids[ids_.size()]),
           "; such a node has no label, and its features are missing");
    }
    if (dropped_ == 0) return;
    if (edges_.ends.sources.empty()) {
      fail(cites_ ? "none of its citations joins two papers that have a row"
                  : "none of its edges joins two nodes that have a row");
    }
    note(nodes_.notes, "left out ", counted(dropped_, cites_ ? "citation" : "edge"),
         cites_ ? " of or by papers" : " from or to nodes", " that have no row, the first on line ",
         first_dropped_);
  }

 private:
  [[noreturn]] static void refuse(const Row& read, std::string_view role, std::string_view id) {
    if (id.empty())
      read.fail_here("the ", role, " is empty; --unknown-nodes drop leaves such edges out");
    read.fail_here("the ", role, ' ', quote(id), " is not in the node table",
                   is_ascii(id) ? "" : "; letters, quotes and spaces that look alike can differ",
                   "; --unknown-nodes drop|add leaves the edge out or adds the node");
  }

  /// A new node is in the graph of its first neighbour.
  Index add(const Row& read, std::string_view id, std::string_view neighbour) {
    std::string plain = plain_id(id);
    const Index node = checked_index(std::int64_t{ids_.size()} + added_.add(plain), "nodes");
    if (node < nodes_.size) return node;
    if (!nodes_.graph_ids.empty()) {
      const std::optional<Index> added = added_.find(neighbour);
      const std::optional<Index> other = added ? ids_.size() + *added : ids_.find(neighbour);
      if (!other || *other == node) {
        read.fail_here("neither end of the edge has a row, so nothing says which graph it is in");
      }
      append(nodes_.graph_ids, nodes_.graph_ids[*other]);
    }
    return nodes_.add(std::move(plain));
  }

  const NodeIds& ids_;
  std::optional<UnknownNodes> choice_;
  bool cites_;
  NodeSet& nodes_;
  EdgeSet& edges_;
  NodeIds added_;
  std::int64_t dropped_ = 0, first_dropped_ = 0;
};

/// The edges between the side that the node table lists and the side that only they name.
class OneSidedEdges {
 public:
  OneSidedEdges(const Ends& ends, UnlistedSide& unlisted, const NodeSet& nodes)
      : ends_(ends), others_(unlisted.nodes) {
    const std::optional<std::size_t> end = find_column(ends.names, {unlisted.listed_column});
    if (!end) {
      fail("the node table lists the ids of ", quote(unlisted.listed_column),
           ", which is not an end of the edges; see --source-column and --target-column");
    }
    if (!nodes.graph_ids.empty())
      fail("a node table of one side cannot say which graph each node is in; see --ignore-column");
    lists_sources_ = *end == 0;
    unlisted.listed = lists_sources_ ? Side::source : Side::target;
  }

  void take(const Row& read, StrayEdges& strays, Coo& edges) {
    const std::string_view source = read.cells[ends_.source], target = read.cells[ends_.target];
    const std::optional<Index> listed = lists_sources_ ? strays.take_end(read, "source", source)
                                                       : strays.take_end(read, "target", target);
    if (!listed) return;
    const std::string_view id = lists_sources_ ? target : source;
    if (id.empty()) read.fail_here("the ", lists_sources_ ? "target" : "source", " is empty");
    const Index other = others_.add(id, "", read.line);
    append(edges.sources, lists_sources_ ? *listed : other);
    append(edges.targets, lists_sources_ ? other : *listed);
  }

  void finish() const { others_.check_strays(); }

 private:
  const Ends& ends_;
  DiscoveredNodes others_;
  bool lists_sources_ = false;
};

/// Fills `cells` with each row's source and target, which are empty where a row is too short.
void gather_ends(std::span<const Row> rows, const Ends& ends,
                 std::vector<std::string_view>& cells) {
  cells.clear();
  for (const Row& row : rows) {
    for (const std::size_t end : {ends.source, ends.target})
      cells.push_back(end < row.cells.size() ? row.cells[end] : std::string_view());
  }
}

/// Where every id is a number, renumbers the nodes so that their ids rise.
void order_by_number(NodeSet& nodes, Coo& edges) {
  std::vector<std::pair<std::int64_t, Index>> order;
  for (Index node = 0; node < nodes.size; ++node) {
    const std::optional<std::int64_t> number = parse_integer(nodes.ids[node]);
    if (!number) return;
    order.emplace_back(*number, node);
  }
  std::ranges::sort(order);
  std::vector<Index> renumbered(order.size());
  std::vector<std::string> ids;
  make_room(ids, order.size());
  for (const auto& [number, node] : order) {
    constexpr std::size_t kAhead = 16;
    __builtin_prefetch(&nodes.ids[order[std::min(ids.size() + kAhead, order.size() - 1)].second]);
    renumbered[node] = static_cast<Index>(ids.size());
    ids.push_back(std::move(nodes.ids[node]));
  }
  nodes.ids = std::move(ids);
  for (Index& source : edges.sources) source = renumbered[source];
  for (Index& target : edges.targets) target = renumbered[target];
}

}  // namespace

void read_edges(TableFile& file, const NodeIds* ids, const GraphScope& scope,
                UnlistedSide* unlisted, Reading& reading) {
  Table& table = file.table();
  NodeSet& nodes = reading.nodes;
  EdgeSet& edges = reading.edges;
  // A .cites file gives the cited paper first.
  const bool cites = extension_of(file.path()) == ".cites";
  const Ends ends = cites ? Ends{1, 0} : find_ends(file, ids, reading);

  if (!std::ranges::equal(ends.names, Names{"source", "target"}, {}, lower))
    reading.encoding.end_names = ends.names;
  std::optional<EndIds> end_ids;
  DiscoveredNodes discovered(nodes);
  std::optional<StrayEdges> strays;
  if (ids != nullptr) strays.emplace(*ids, cites, nodes, edges);
  std::optional<OneSidedEdges> one_sided;
  if (unlisted != nullptr) one_sided.emplace(ends, *unlisted, nodes);
  OtherCells others(table, ends, edges);
  const std::vector<Index>& sources = edges.ends.sources;
  std::optional<FirstLine> first_line;
  const auto add_slowly = [&](const Row& row) {
    const auto [source, target] = end_ids->of(row);
    if (ids == nullptr) {
      if (source.empty() || target.empty()) {
        row.fail_here("the ", source.empty() ? "source" : "target", " is empty");
      }
      const Index from = discovered.add(source, end_ids->graph(row), row.line);
      edges.connect(nodes, from, discovered.add(target, end_ids->graph(row), row.line), row.line);
    } else if (const auto from = ids->find(source), to = ids->find(target); from && to) {
      edges.connect(nodes, *from, *to, row.line);
    } else {
      strays->take(row, source, target);
    }
  };

  const bool has_header = !table.header().empty();
  RowBatch batches(table);
  std::vector<std::string_view> cells;
  std::vector<Index> found;  // The node of each of `cells`, or -1 where it takes a closer look.
  std::size_t width = 0;
  std::int64_t rows = 0;
  for (std::span<const Row> batch; !(batch = batches.next()).empty();) {
    if (rows == 0) end_ids.emplace(table, ends, scope);
    gather_ends(batch, ends, cells);
    (ids != nullptr ? *ids : discovered.ids()).find_many(cells, found);
    for (std::size_t at = 0; at < batch.size(); ++at, ++rows) {
      const Row& row = batch[at];
      if (!has_header) check_width(row, width);
      if (rows == 0 && !has_header && ends.source == 0 && ends.target == 1) {
        if (first_line.emplace(row, ids).is_set_aside()) continue;
      }
      const std::size_t before = sources.size();
      if (one_sided) {
        one_sided->take(row, *strays, edges.ends);
      } else if (found[2 * at] >= 0 && found[2 * at + 1] >= 0 && !end_ids->restart()) {
        edges.connect(nodes, found[2 * at], found[2 * at + 1], row.line);
      } else {
        add_slowly(row);
      }
      if (sources.size() > before) others.take(row);
    }
  }
  others.finish();
  if (const auto graph = find_column(names_of(edges.columns), scope.columns))
    edges.columns[*graph].assign(Role::graph);
  const std::size_t read = sources.size();
  if (first_line && !cites && ends.names.empty() && !reading.options.old_cells)
    reading.encoding.end_names = first_line->take_as_header(nodes, edges.ends);
  if (first_line) first_line->settle(rows - 1, nodes, edges.ends);
  if (sources.size() < read && edges.rows() > 0) {
    std::vector<Index> later(edges.rows() - 1);
    std::iota(later.begin(), later.end(), 1);
    edges.keep_cells(later);
  }
  if (ids == nullptr) {
    discovered.check_strays();
    return order_by_number(nodes, edges.ends);
  }
  if (one_sided) one_sided->finish();
  strays->finish();
  if (edges.ends.sources.empty()) note(nodes.notes, "the graph has no edges");
}

}  // namespace cugat
