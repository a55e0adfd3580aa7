#include "host/model/preprocess/id_order.h"

#include <algorithm>

#include "host/model/lists.h"
#include "host/model/preprocess/features.h"
#include "host/model/readout.h"
#include "kernels/base/graph/node_order.h"

namespace cugat {
namespace {

constexpr Index kMaxSortedNodes = 1 << 18;
constexpr std::size_t kMaxSortedEdges = 1 << 24, kMaxSortedValues = 1 << 26;

/// The places of `count` things, in the order of their names if they have any.
std::vector<Index> order_of_names(const std::vector<std::string>& names, Index count) {
  std::vector<Index> order = in_order(count);
  const auto key = [&](Index at) {
    return std::pair(names[at].size(), std::string_view(names[at]));
  };
  if (std::ssize(names) == count && !std::ranges::is_sorted(order, {}, key))
    std::ranges::stable_sort(order, {}, key);
  return order;
}

template <class T>
void reorder(std::vector<T>& rows, const std::vector<Index>& order) {
  if (!rows.empty()) rows = rows_of(rows, static_cast<Index>(rows.size() / order.size()), order);
}

void renumber(std::vector<Index>& numbers, const std::vector<Index>& places) {
  for (Index& number : numbers) number = places[number];
}

}  // namespace

std::vector<Index> nodes_by_id(const Dataset& dataset) {
  return order_of_names(dataset.ids, dataset.nodes());
}

std::optional<Dataset> sorted_by_id(const Dataset& dataset) {
  // The rows of related tables have an order of their own.
  if (dataset.database || dataset.nodes() > kMaxSortedNodes ||
      dataset.edges.sources.size() > kMaxSortedEdges ||
      dataset.features.cells().size() + dataset.edge_features.cells().size() > kMaxSortedValues) {
    return std::nullopt;
  }
  const std::vector<Index>& graph_of = dataset.graph_ids;
  const std::vector<Index> graphs =
      order_of_names(dataset.graph_names, graph_of.empty() ? 0 : std::ranges::max(graph_of) + 1);
  const std::vector<Index> graph_places = places_in(graphs);
  std::vector<Index> nodes = nodes_by_id(dataset);
  if (!graphs.empty())
    std::ranges::stable_sort(nodes, {}, [&](Index node) { return graph_places[graph_of[node]]; });
  if (std::ranges::is_sorted(nodes) && std::ranges::is_sorted(graphs)) return std::nullopt;

  Dataset sorted = dataset;
  for (Index node = 0; dataset.ids.empty() && node < dataset.nodes(); ++node)
    sorted.ids.push_back(dataset.id(node));
  sorted.features = select_rows(dataset.features, nodes, dataset.features.columns);
  reorder(sorted.ids, nodes);
  reorder(sorted.names, nodes);
  reorder(sorted.sides, nodes);
  reorder(sorted.graph_ids, nodes);
  renumber(sorted.graph_ids, graph_places);
  if (sorted.graph_names.size() == graphs.size()) reorder(sorted.graph_names, graphs);
  std::vector<Index> items = nodes;
  for (Index& item : items) item = item_of(dataset, item);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  reorder(sorted.labels, items);
  reorder(sorted.targets, items);
  reorder(sorted.split, items);
  const std::vector<Index> places = places_in(nodes);
  for (Coo* pairs : {&sorted.edges, &sorted.unlinked}) {
    renumber(pairs->sources, places);
    renumber(pairs->targets, places);
  }
  return sorted;
}

}  // namespace cugat
