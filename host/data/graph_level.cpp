// The rules for labelled graphs, and making a data set of nodes into one of those.
#include <numeric>

#include "host/data/labels.h"
#include "host/data/levels.h"
#include "host/data/matrices.h"
#include "host/data/validate.h"
#include "kernels/base/graph/graph_check.h"

namespace cugat {
namespace {

/// Renumbers the graphs without a gap, and returns the number that each had. `listed` is how many
/// have a row of labels.
std::vector<Index> close_gaps(Dataset& dataset, Index listed) {
  std::vector<Index> kept = dataset.graph_ids;
  if (!std::ranges::is_sorted(kept)) std::ranges::sort(kept);
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  const auto dropped =
      std::max<std::int64_t>(listed, std::ssize(dataset.graph_names)) - std::ssize(kept);
  if (dropped > 0) note(dataset.notes, "left out ", counted(dropped, "graph"), " with no node");
  dataset.graph_names = pick_rows(dataset.graph_names, kept);
  if (kept.back() == std::ssize(kept) - 1) return kept;

  for (std::size_t graph = dataset.graph_names.size(); graph < kept.size(); ++graph) {
    dataset.graph_names.push_back(std::to_string(kept[graph]));
  }
  for (Index& graph : dataset.graph_ids) {
    graph = static_cast<Index>(std::ranges::lower_bound(kept, graph) - kept.begin());
  }
  return kept;
}

/// Picks a node of each graph: one that has a value, or else any.
std::vector<Index> representatives(const Dataset& dataset, std::size_t graphs,
                                   std::string_view things, const auto& has_value,
                                   const auto& same) {
  std::vector<Index> chosen(graphs, -1);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    Index& first = chosen[dataset.graph_ids[node]];
    if (first < 0 || !has_value(first)) {
      first = node;
    } else if (has_value(node) && !same(first, node)) {
      fail("the nodes ", quote(dataset.id(first)), " and ", quote(dataset.id(node)),
           " are in one graph but have different ", things,
           "; give those of whole graphs in graphs.csv");
    }
  }
  return chosen;
}

bool have_same_label(const Dataset& dataset, Index first, Index second) {
  if (dataset.task == Task::classes) return dataset.labels[first] == dataset.labels[second];
  const std::size_t outputs = dataset.outputs();
  const std::span targets(dataset.targets);
  return std::ranges::equal(
      targets.subspan(first * outputs, outputs), targets.subspan(second * outputs, outputs),
      [](float one, float two) { return one == two || (std::isnan(one) && std::isnan(two)); });
}

void pick_labels(std::span<const Index> rows, Dataset& dataset) {
  dataset.labels = pick_rows(dataset.labels, rows);
  dataset.targets = pick_rows(dataset.targets, rows, dataset.outputs());
}

void label_graphs(NodeSet& graphs, std::span<const Index> kept, Dataset& dataset) {
  if (graphs.outputs() > 0) {
    move_labels(graphs, dataset);
    return pick_labels(kept, dataset);
  }
  if (dataset.outputs() == 0) return dataset.labels.clear();
  const auto labelled = [&](Index node) { return is_labelled(dataset, node); };
  const auto same = [&](Index one, Index two) { return have_same_label(dataset, one, two); };
  pick_labels(representatives(dataset, kept.size(), "labels", labelled, same), dataset);
  note(dataset.notes, "took the label of each graph from its nodes");
}

void split_graphs(const NodeSet& graphs, std::span<const Index> kept, Dataset& dataset) {
  std::vector<Split>& split = dataset.split;
  if (!graphs.split.empty()) {
    split = pick_rows(graphs.split, kept);
    dataset.splits = graphs.splits;
  } else if (!split.empty()) {
    const auto has_part = [&](Index node) { return split[node] != Split::none; };
    const auto same = [&](Index one, Index two) { return split[one] == split[two]; };
    split = pick_rows(split, representatives(dataset, kept.size(), "splits", has_part, same));
  }
}

void sort_by_graph(Dataset& dataset) {
  if (std::ranges::is_sorted(dataset.graph_ids)) return;
  check(dataset.edges);
  std::vector<Index> order(dataset.nodes()), place(dataset.nodes());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index node) { return dataset.graph_ids[node]; });
  std::vector<std::string> ids;
  for (Index at = 0; at < dataset.nodes(); ++at) {
    place[order[at]] = at;
    ids.push_back(dataset.id(order[at]));
  }
  dataset.ids = std::move(ids);
  dataset.names = pick_rows(dataset.names, order);
  dataset.graph_ids = pick_rows(dataset.graph_ids, order);
  if (dataset.features.columns > 0) dataset.features = pick_rows(dataset.features, order);
  for (Index& source : dataset.edges.sources) source = place[source];
  for (Index& target : dataset.edges.targets) target = place[target];
}

class GraphRules final : public LevelRules {
 public:
  const char* noun() const override { return "graph"; }
  void drop_edge_columns(LoadOptions& options) const override { options.graph_column.clear(); }

  /// Where a layout labels only nodes, each graph gets the label that its nodes share.
  void read_labels(const LabelReaders& readers) const override {
    (readers.of_graphs ? readers.of_graphs : readers.of_nodes)();
  }

  void settle_labels(Reading& reading) const override {
    if (reading.dataset.level != Level::graphs) raise_to_graphs(reading.dataset, reading.graphs);
    LevelRules::settle_labels(reading);
  }

  void validate(const Dataset& dataset) const override {
    check_size(dataset.graph_ids, dataset.nodes(), "graph ids");
    Index last = -1;
    for (Index node = 0; node < dataset.nodes(); ++node) {
      const Index graph = dataset.graph_ids[node];
      if (graph != last && graph != last + 1) {
        fail("node ", quote(dataset.id(node)), " has the graph id ", graph,
             ", but to label whole graphs the ids must count up from 0 without a gap");
      }
      last = graph;
    }
    check_names(dataset.graph_names, dataset.items(), "graph names");
  }

 private:
  SplitMethod split_method() const override { return {draw_graph_split, hash_whole_graphs}; }
};

}  // namespace

void raise_to_graphs(Dataset& dataset, NodeSet& graphs) {
  if (dataset.graph_ids.empty()) {
    if (dataset.outputs() > 0) {
      fail(
          "it is one graph with labelled nodes, so it has no whole graphs to label; see --level "
          "and --graph-column");
    }
    dataset.graph_ids.resize(dataset.nodes());
    note(dataset.notes, "no column is named 'graph', so took all the nodes as one graph");
  }
  const std::vector<Index> kept = close_gaps(dataset, graphs.size);
  label_graphs(graphs, kept, dataset);
  split_graphs(graphs, kept, dataset);
  sort_by_graph(dataset);
  dataset.level = Level::graphs;
}

const LevelRules& graph_rules() {
  static const GraphRules rules;
  return rules;
}

}  // namespace cugat
