#include "host/batches/reach.h"

#include <algorithm>
#include <unordered_set>

#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {
namespace {

constexpr int kFar = 1 << 30;

/// A breadth-first search that sweeps over all edges at each step, and so needs no index of them.
void spread_along_edges(std::vector<int>& distances, const Coo& edges, bool directed, int steps) {
  bool grew = true;
  for (int step = 0; step < steps && grew; ++step) {
    grew = false;
    const auto follow = [&](Index source, Index target) {
      if (distances[target] != step || distances[source] != kFar) return;
      distances[source] = step + 1;
      grew = true;
    };
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
      follow(edges.sources[edge], edges.targets[edge]);
      if (!directed) follow(edges.targets[edge], edges.sources[edge]);
    }
  }
}

void spread_over_graphs(std::vector<int>& distances, const Subgraph& subgraph,
                        const Dataset& dataset) {
  const auto graph = [&](std::size_t row) {
    return graph_id(dataset.graph_ids, subgraph.nodes[row]);
  };
  std::unordered_set<Index> scored;
  for (std::size_t node = 0; node < distances.size(); ++node) {
    if (distances[node] == 0) scored.insert(graph(node));
  }
  for (std::size_t node = 0; node < distances.size(); ++node) {
    if (distances[node] != 0 && scored.contains(graph(node))) distances[node] = 1;
  }
}

/// Keeps the nodes of `order`, in that order, and the edges among them that `keeps` accepts.
template <class Keeps>
void renumber(Subgraph& subgraph, const std::vector<Index>& order, const Keeps& keeps) {
  std::vector<Index> row_of(subgraph.nodes.size(), -1);
  for (Index row = 0; const Index node : order) row_of[node] = row++;
  subgraph.nodes = rows_of(subgraph.nodes, 1, order);
  Coo& edges = subgraph.edges;
  std::size_t kept = 0;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const Index source = edges.sources[edge], target = edges.targets[edge];
    if (row_of[source] < 0 || row_of[target] < 0 || !keeps(source, target)) continue;
    edges.sources[kept] = row_of[source];
    edges.targets[kept++] = row_of[target];
  }
  edges.sources.resize(kept);
  edges.targets.resize(kept);
  edges.nodes = static_cast<Index>(order.size());
}

}  // namespace

Subgraph whole_graph(const Dataset& dataset, const std::vector<Index>& order) {
  Subgraph subgraph{in_order(dataset.nodes()), dataset.edges};
  if (!order.empty()) renumber(subgraph, order, [](Index, Index) { return true; });
  return subgraph;
}

std::vector<Index> graph_offsets(std::span<const Index> graph_ids) {
  std::vector<Index> offsets;
  for (Index node = 0; node <= std::ssize(graph_ids); ++node) {
    if (node == 0 || node == std::ssize(graph_ids) || graph_ids[node] != graph_ids[node - 1])
      offsets.push_back(node);
  }
  return offsets;
}

std::vector<Subgraph> group_graphs(const Dataset& dataset, std::span<const Index> group_of,
                                   Index groups) {
  std::vector<Subgraph> subgraphs(groups);
  std::vector<Index> row_of(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    const Index group = group_of[dataset.graph_ids[node]];
    if (group < 0) continue;
    row_of[node] = subgraphs[group].edges.nodes++;
    subgraphs[group].nodes.push_back(node);
  }
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    const Index group = group_of[dataset.graph_ids[target]];
    if (group >= 0) add_edge(subgraphs[group].edges, row_of[source], row_of[target]);
  }
  return subgraphs;
}

std::vector<Subgraph> training_subgraphs(const Dataset& dataset, int graphs) {
  std::vector<Index> group_of(dataset.nodes(), -1);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (dataset.split[node] == Split::train) group_of[dataset.graph_ids[node]] = 0;
  }
  Index trained = 0;
  for (Index& group : group_of) group = group < 0 ? group : trained++ / graphs;
  return group_graphs(dataset, group_of, ceil_div(trained, graphs));
}

std::vector<Index> order_by_reach(Subgraph& subgraph, const Dataset& dataset, Split split,
                                  const Model& model, bool trim) {
  const Preprocessing& preprocessing = model.preprocessing;
  const bool global = preprocessing.hops == kAllHops;
  const bool one_way = !attends_both_ways(model);
  const int hops = global ? 1 : preprocessing.hops;
  const auto layers = static_cast<int>(attention_heads(model).size());
  // GCN's weights need the degrees of the outermost nodes too.
  const int steps = (layers + (model.attention == Attention::gcn ? 1 : 0)) * hops;

  std::vector<int> distances;
  distances.reserve(subgraph.nodes.size());
  for (const Index node : subgraph.nodes)
    distances.push_back(dataset.split[node] == split ? 0 : kFar);
  if (global) {
    spread_over_graphs(distances, subgraph, dataset);
  } else {
    spread_along_edges(distances, subgraph.edges, one_way, steps);
  }

  const auto layers_away = [&](Index node) { return ceil_div(distances[node], hops); };
  std::vector<Index> order = ordered_by(subgraph.edges.nodes, layers_away);
  std::vector<Index> rows;
  for (int away = layers; away >= 0; --away) {
    rows.push_back(
        static_cast<Index>(std::ranges::upper_bound(order, away, {}, layers_away) - order.begin()));
  }
  if (trim) std::erase_if(order, [&](Index node) { return distances[node] == kFar; });
  renumber(subgraph, order, [&](Index source, Index target) {
    return !trim || distances[target] < steps || (!one_way && distances[source] < steps);
  });
  return rows;
}

}  // namespace cugat
