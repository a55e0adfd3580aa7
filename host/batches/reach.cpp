#include "host/batches/reach.h"

#include <algorithm>
#include <unordered_set>

#include "host/model/preprocess/matching.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {
namespace {

constexpr int kFar = 1 << 30;

/// Sweeps over the edges once for each step, which needs no index of them.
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

void spread_over_graphs(std::vector<int>& distances, const Subgraph& part, const Dataset& dataset) {
  const auto graph = [&](std::size_t node) {
    return dataset.graph_ids.empty() ? 0 : dataset.graph_ids[part.nodes[node]];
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
void renumber(Subgraph& part, const std::vector<Index>& order, const Keeps& keeps) {
  std::vector<Index> row_of(part.nodes.size(), -1);
  std::vector<Index> nodes;
  nodes.reserve(order.size());
  for (const Index node : order) {
    row_of[node] = static_cast<Index>(nodes.size());
    nodes.push_back(part.nodes[node]);
  }
  Coo& edges = part.edges;
  std::size_t kept = 0;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const Index source = edges.sources[edge], target = edges.targets[edge];
    if (row_of[source] < 0 || row_of[target] < 0 || !keeps(source, target)) continue;
    edges.sources[kept] = row_of[source];
    edges.targets[kept++] = row_of[target];
  }
  edges.sources.resize(kept);
  edges.targets.resize(kept);
  edges.nodes = static_cast<Index>(nodes.size());
  part.nodes = std::move(nodes);
}

}  // namespace

Subgraph whole(const Dataset& dataset, const std::vector<Index>& order) {
  Subgraph part{in_order(dataset.nodes()), dataset.edges};
  if (!order.empty()) renumber(part, order, [](Index, Index) { return true; });
  return part;
}

std::vector<Index> graph_offsets(std::span<const Index> graph_ids) {
  std::vector<Index> offsets;
  for (Index node = 0; node <= std::ssize(graph_ids); ++node) {
    if (node == 0 || node == std::ssize(graph_ids) || graph_ids[node] != graph_ids[node - 1])
      offsets.push_back(node);
  }
  return offsets;
}

std::vector<Subgraph> training_parts(const Dataset& dataset, int graphs) {
  std::vector<Index> part_of_graph(dataset.nodes(), -1);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (dataset.split[node] == Split::train) part_of_graph[dataset.graph_ids[node]] = 0;
  }
  Index trained = 0;
  for (Index& part : part_of_graph) part = part < 0 ? part : trained++ / graphs;

  std::vector<Subgraph> parts(ceil_div(trained, graphs));
  const auto part_of = [&](Index node) { return part_of_graph[dataset.graph_ids[node]]; };
  std::vector<Index> row_of(dataset.nodes());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (part_of(node) < 0) continue;
    row_of[node] = parts[part_of(node)].edges.nodes++;
    parts[part_of(node)].nodes.push_back(node);
  }
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    const Index source = dataset.edges.sources[edge], target = dataset.edges.targets[edge];
    if (part_of(target) < 0) continue;
    parts[part_of(target)].edges.sources.push_back(row_of[source]);
    parts[part_of(target)].edges.targets.push_back(row_of[target]);
  }
  return parts;
}

std::vector<Index> order_by_reach(Subgraph& part, const Dataset& dataset, Split split,
                                  const Model& model, bool trim) {
  const Preprocessing& preprocessing = model.preprocessing;
  const bool global = preprocessing.hops == kAllHops;
  const bool one_way = !attends_both_ways(model);
  const int hops = global ? 1 : preprocessing.hops;
  const auto layers = static_cast<int>(attention_heads(model).size());
  // GCN's weights need the degrees of the outermost nodes too.
  const int steps = (layers + (model.attention == Attention::gcn ? 1 : 0)) * hops;

  std::vector<int> distances;
  distances.reserve(part.nodes.size());
  for (const Index node : part.nodes) distances.push_back(dataset.split[node] == split ? 0 : kFar);
  if (global) {
    spread_over_graphs(distances, part, dataset);
  } else {
    spread_along_edges(distances, part.edges, one_way, steps);
  }

  const auto layers_away = [&](Index node) { return ceil_div(distances[node], hops); };
  std::vector<Index> order = in_order(part.edges.nodes);
  std::ranges::stable_sort(order, {}, layers_away);
  std::vector<Index> rows;
  for (int away = layers; away >= 0; --away) {
    rows.push_back(
        static_cast<Index>(std::ranges::upper_bound(order, away, {}, layers_away) - order.begin()));
  }
  if (trim) std::erase_if(order, [&](Index node) { return distances[node] == kFar; });
  renumber(part, order, [&](Index source, Index target) {
    return !trim || distances[target] < steps || (!one_way && distances[source] < steps);
  });
  return rows;
}

}  // namespace cugat
