#include "host/data/columns/idle_columns.h"

#include <map>
#include <numeric>

#include "host/data/columns/columns.h"
#include "host/data/matrices.h"

namespace cugat {
namespace {

std::string why_idle(const char* things, const char* kind) {
  return text(things, " that tell nothing more of the training labels; --column NAME=", kind,
              " keeps them");
}

/// Sums the rows that `reach` gives each of `groups`, and makes their missing values 0.
Features pool_rows(const Features& features, Index groups, const Reach& reach) {
  std::vector<std::pair<Index, Index>> members;
  reach([&](Index row, Index group) { append(members, {group, row}); });
  std::ranges::sort(members);
  Features pooled = empty_matrix(features.columns, /*sparse=*/true);
  auto member = members.begin();
  for (Index group = 0; group < groups; ++group) {
    std::map<Index, float> sums;
    float count = 0;
    for (; member != members.end() && member->first == group; ++member, ++count) {
      for_each_in_row(features, member->second, [&](Index feature, float value) {
        if (value != 0 && !std::isnan(value)) sums[feature] += value;
      });
    }
    for (const auto& [feature, sum] : sums) append_entry(feature, sum / count, pooled);
    end_row(pooled);
  }
  return pooled;
}

/// The tests of the three tables of a graph.
class GraphProbe {
 public:
  explicit GraphProbe(const Dataset& dataset) : dataset_(dataset), probe_(dataset) {}

  /// A node's text may explain its own label or its neighbours'. Unless it explains more than the
  /// other features, it must add to what the one of those says of the other.
  bool of_nodes(FeatureRange range, std::span<const FeatureRange> wide) const {
    if (dataset_.level == Level::graphs) return of_graphs(range, wide);
    if (probe_.is_blind()) return true;
    const auto measure = [&](const Reach& reach, const Reach& given = {}) {
      return probe_.measure(dataset_.features, range, wide, reach, given);
    };
    const Signal own = measure(own_labels());
    if (own == Signal::major || dataset_.level == Level::links) return own != Signal::none;
    if (own == Signal::minor && measure(own_labels(), labels_around(false)) != Signal::none)
      return true;
    const Signal around = measure(labels_around(false));
    return around == Signal::major ||
           (around == Signal::minor && measure(labels_around(true), own_labels()) != Signal::none);
  }

  bool of_graphs(FeatureRange range, std::span<const FeatureRange> wide) const {
    if (probe_.is_blind()) return true;
    const std::vector<Index>& graphs = dataset_.graph_ids;
    const auto for_each_node = [&](const auto& visit) {
      for (Index node = 0; node < dataset_.nodes(); ++node) visit(node, graphs[node]);
    };
    const Features pooled =
        pool_rows(dataset_.features, std::ranges::max(graphs) + 1, for_each_node);
    return Signal::none != probe_.measure(pooled, range, wide, [&](const auto& visit) {
      for_each_node([&](Index node, Index graph) { visit(graph, item_at(node)); });
    });
  }

  bool of_edges(FeatureRange range, std::span<const FeatureRange> wide) const {
    if (dataset_.level == Level::links) return false;  // A folder that was converted for labels.
    if (probe_.is_blind()) return true;
    const Features pooled =
        pool_rows(dataset_.edge_features, dataset_.items(), [&](const auto& visit) {
          for_each_end([&](Index edge, Index end, Index /*other*/) {
            if (probe_.knows(item_at(end))) visit(edge, item_at(end));
          });
        });
    return probe_.measure(pooled, range, wide, own_labels()) != Signal::none;
  }

 private:
  Index item_at(Index node) const {
    return dataset_.level == Level::graphs ? dataset_.graph_ids[node] : node;
  }
  Reach own_labels() const {
    return [items = dataset_.items()](const auto& visit) {
      for (Index item = 0; item < items; ++item) visit(item, item);
    };
  }
  Reach labels_around(bool of_known_nodes) const {
    return [=, this](const auto& visit) {
      for_each_end([&](Index /*edge*/, Index end, Index other) {
        if (end != other && (!of_known_nodes || probe_.knows(end))) visit(end, other);
      });
    };
  }
  void for_each_end(const std::function<void(Index, Index, Index)>& visit) const {
    const Coo& edges = dataset_.edges;
    for (Index edge = 0; edge < std::ssize(edges.sources); ++edge) {
      visit(edge, edges.sources[edge], edges.targets[edge]);
      visit(edge, edges.targets[edge], edges.sources[edge]);
    }
  }

  const Dataset& dataset_;
  LabelProbe probe_;
};

/// Gives the encoding the set's columns that have changed.
void follow_columns(const RowSet& set, TableEncoding& encoding) {
  for (ColumnEncoding& column : encoding.columns) {
    if (column.categories.empty()) continue;
    const auto own = std::ranges::find(set.columns, column.name, &Column::name);
    if (own != set.columns.end()) column = *own;
  }
}

/// Gives the sets the columns of a converted folder, unless a model has decided them, or the arrays
/// are no longer theirs.
void reopen_stored_columns(Reading& reading) {
  const Encoding &stored = reading.encoding, &earlier = reading.earlier;
  const auto reopen = [](const TableEncoding& table, const TableEncoding& learned, RowSet& set) {
    if (!learned.columns.empty()) return;
    for (const ColumnEncoding& column : table.columns) set.columns.push_back({column});
  };
  // Nodes with no features have the constant.
  if (reading.dataset.features.columns ==
      std::max<std::ptrdiff_t>(std::ssize(stored.nodes.feature_names()), 1) +
          std::ssize(stored.graphs.feature_names())) {
    reopen(stored.nodes, earlier.nodes, reading.nodes);
    reopen(stored.graphs, earlier.graphs, reading.graphs);
  }
  if (reading.dataset.edge_feature_names == stored.edges.feature_names())
    reopen(stored.edges, earlier.edges, reading.edges);
}

void swap_features(RowSet& set, Features& features, Names& names, std::vector<double>& offsets) {
  std::swap(set.features, features);
  std::swap(set.feature_names, names);
  std::swap(set.feature_offsets, offsets);
}

}  // namespace

bool may_be_idle(const Column& column) {
  return !column.chosen && !column.replayed &&
         (column.role == Role::text || column.categories.size() > kMaxCategories);
}

bool narrow_idle_columns(RowSet& set, Index first, const SignalTest& tells) {
  std::vector<FeatureRange> wide;
  std::vector<Column*> columns;
  for (Column& column : set.columns) {
    const auto count = static_cast<Index>(column.categories.size());
    if (may_be_idle(column)) {
      wide.push_back(
          {first + (column.role == Role::category ? Index{kMaxCategories} : 0), first + count});
      columns.push_back(&column);
    }
    first += static_cast<Index>(feature_names_of(column).size());
  }
  Names texts;
  std::map<std::string, Names> idle;
  bool changed = false;
  for (std::size_t at = 0; at < columns.size(); ++at) {
    Column& column = *columns[at];
    if (tells(wide[at], wide)) {
      if (column.role == Role::text) texts.push_back(column.name);
      continue;
    }
    changed = true;
    if (column.role == Role::category) {
      column.categories.resize(kMaxCategories);
      column.has_other = true;
      note(set.notes, "gave one feature to all but ", kMaxCategories, " values of ",
           quote(column.name), ": ", why_idle("rare categories", "category"));
      continue;
    }
    const std::string why = column.role == Role::text ? why_idle("names or free text", "text")
                                                      : why_idle("lists", "list");
    column.leave_out_text(why);
    idle[why].push_back(column.name);
  }
  if (!texts.empty()) note(set.notes, "took ", quote_list(texts), " as text; see --column");
  if (set.replays_itself) return changed;  // Its notes on the columns are yet to come.
  for (const auto& [why, names] : idle) note(set.notes, "left out ", quote_list(names), ": ", why);
  return changed;
}

bool leave_out_idle_columns(Reading& reading) {
  // A folder may be split anew, and then today's training labels would be among its test.
  if (reading.converts) return false;
  if (reading.source.layout == Layout::arrays) reopen_stored_columns(reading);
  NodeSet &nodes = reading.nodes, &graphs = reading.graphs;
  EdgeSet& edges = reading.edges;
  const auto has_any = [](const RowSet& set) {
    return std::ranges::any_of(set.columns, may_be_idle);
  };
  if (!has_any(nodes) && !has_any(graphs) && !has_any(edges)) return false;

  Dataset& dataset = reading.dataset;
  Encoding& encoding = reading.encoding;
  const GraphProbe probe(dataset);
  const auto narrow = [&](RowSet& set, Index first, const auto test, const char* place) {
    bool changed = false;
    for (const std::string& each : set.collect_notes(
             [&] { changed = narrow_idle_columns(set, first, std::bind_front(test, &probe)); }))
      note(dataset.notes, place, each);
    return changed;
  };
  const Index first_of_graphs =
      dataset.features.columns - static_cast<Index>(encoding.graphs.feature_names().size());
  const bool of_nodes = narrow(nodes, 0, &GraphProbe::of_nodes, "");
  const bool of_graphs = narrow(graphs, first_of_graphs, &GraphProbe::of_graphs, "in the graphs, ");
  const bool of_edges = narrow(edges, 0, &GraphProbe::of_edges, "in the edges, ");

  Encoding narrowed{encoding.nodes, encoding.edges, encoding.graphs};
  follow_columns(nodes, narrowed.nodes);
  follow_columns(graphs, narrowed.graphs);
  follow_columns(edges, narrowed.edges);
  if (of_nodes || of_graphs) {
    swap_features(nodes, dataset.features, dataset.feature_names, dataset.feature_offsets);
    recode_nodes(narrowed, nodes, encoding);
    swap_features(nodes, dataset.features, dataset.feature_names, dataset.feature_offsets);
  }
  if (of_edges) {
    const auto swap = [&] {
      swap_features(edges, dataset.edge_features, dataset.edge_feature_names,
                    dataset.edge_feature_offsets);
    };
    swap();
    recode_edges(narrowed.edges, edges, encoding.edges);
    swap();
  }
  return of_nodes || of_graphs || of_edges;
}

}  // namespace cugat
