#include "host/data/graph_level.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/data/labels.h"
#include "host/data/matrices.h"
#include "host/io/strings.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"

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
  if (dropped > 0)
    dataset.notes.push_back(text("left out ", counted(dropped, "graph"), " with no node"));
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

/// For each graph, a node that has a value, or else any of its nodes.
template <class HasValue, class Same>
std::vector<Index> spokesmen(const Dataset& dataset, std::size_t graphs, std::string_view things,
                             const HasValue& has_value, const Same& same) {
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

void pick_labels(const Dataset& from, std::span<const Index> rows, Dataset& dataset) {
  dataset.labels = pick_rows(from.labels, rows);
  dataset.targets = pick_rows(from.targets, rows, from.outputs());
}

void label_graphs(const Dataset& graphs, std::span<const Index> kept, Dataset& dataset) {
  if (graphs.outputs() > 0) {
    dataset.task = graphs.task;
    dataset.class_names = graphs.class_names;
    dataset.target_offsets = graphs.target_offsets;
    return pick_labels(graphs, kept, dataset);
  }
  if (dataset.outputs() == 0) return dataset.labels.clear();
  const auto labelled = [&](Index node) { return is_labelled(dataset, node); };
  const auto same = [&](Index one, Index two) { return have_same_label(dataset, one, two); };
  pick_labels(dataset, spokesmen(dataset, kept.size(), "labels", labelled, same), dataset);
  dataset.notes.emplace_back("took the label of each graph from its nodes");
}

void split_graphs(const Dataset& graphs, std::span<const Index> kept, Dataset& dataset) {
  std::vector<Split>& split = dataset.split;
  if (!graphs.split.empty()) {
    split = pick_rows(graphs.split, kept);
    dataset.splits = graphs.splits;
  } else if (!split.empty()) {
    const auto has_part = [&](Index node) { return split[node] != Split::none; };
    const auto same = [&](Index one, Index two) { return split[one] == split[two]; };
    split = pick_rows(split, spokesmen(dataset, kept.size(), "splits", has_part, same));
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
  dataset.graph_ids = pick_rows(dataset.graph_ids, order);
  if (dataset.features.columns > 0) dataset.features = pick_rows(dataset.features, order);
  for (Index& source : dataset.edges.sources) source = place[source];
  for (Index& target : dataset.edges.targets) target = place[target];
}

}  // namespace

void raise_to_graphs(Dataset& dataset, const Dataset& graphs) {
  if (dataset.graph_ids.empty()) {
    if (dataset.outputs() > 0) {
      fail(
          "it is one graph with labelled nodes, so it has no whole graphs to label; see --level "
          "and --graph-column");
    }
    dataset.graph_ids.resize(dataset.nodes());
    dataset.notes.emplace_back("no column is named 'graph', so took all the nodes as one graph");
  }
  const std::vector<Index> kept = close_gaps(dataset, graphs.nodes());
  label_graphs(graphs, kept, dataset);
  split_graphs(graphs, kept, dataset);
  sort_by_graph(dataset);
  dataset.level = Level::graphs;
}

}  // namespace cugat
