// The receptive field of a node or of a labelled graph.
#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/reasons/parts.h"
#include "host/reasons/receptive_field.h"

namespace cugat {
namespace {

/// Some nodes, each with its hops from the first, and the edges that they keep.
struct NodesInReach {
  std::vector<Index> nodes, edges;
  std::vector<int> hops;
  std::size_t members = 0;  ///< The later nodes only count in the degrees of these.
  bool is_cut_short = false;
};

NodesInReach graph_around(const Dataset& dataset, Index item) {
  const bool of_graphs = dataset.level == Level::graphs;
  const Index graph = of_graphs ? item : graph_id(dataset.graph_ids, item);
  NodesInReach reach;
  if (!of_graphs) reach.nodes.push_back(item);
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (graph_id(dataset.graph_ids, node) == graph && (of_graphs || node != item))
      reach.nodes.push_back(node);
  }
  reach.edges = edges_among(dataset.edges, reach.nodes);
  reach.members = reach.nodes.size();
  reach.hops.assign(reach.members, of_graphs ? 0 : 1);
  return reach;
}

/// The nodes whose messages reach `item`, with all their edges.
NodesInReach nodes_around(const Model& model, const Dataset& dataset, Index item) {
  const Coo& edges = dataset.edges;
  Csr incident;  // Its `sources` are edges.
  group_by_key(edges.nodes, incident.row_offsets, incident.sources, [&](const auto& put) {
    for (auto edge = static_cast<Index>(edges.sources.size()); edge-- > 0;) {
      put(edges.targets[edge], edge);
      put(edges.sources[edge], edge);
    }
  });
  // The weights of gcn count the sources' own neighbourhoods.
  const std::int64_t hops = model.preprocessing.hops;
  const std::int64_t radius = hops * std::ssize(attention_heads(model)) +
                              (model.attention == Attention::gcn ? hops - 1 : 0);
  const bool both_ways = attends_both_ways(model);

  NodesInReach reach{.nodes = {item}, .hops = {0}};
  std::vector<bool> has_node(edges.nodes), has_edge(edges.sources.size());
  has_node[item] = true;
  const auto add_node = [&](Index node, int distance) {
    if (has_node[node]) return;
    has_node[node] = true;
    reach.nodes.push_back(node);
    reach.hops.push_back(distance);
  };
  for (std::size_t next = 0; next < reach.nodes.size() && reach.hops[next] <= radius; ++next) {
    const Index node = reach.nodes[next];
    for (const Index at : edges_of(incident, node)) {
      const Index edge = incident.sources[at];
      if (has_edge[edge]) continue;
      reach.is_cut_short =
          std::ssize(reach.nodes) + std::ssize(reach.edges) / kEdgesInFieldRow > kMaxFieldRows;
      if (reach.is_cut_short) break;
      const bool leaves = edges.targets[edge] != node;
      if (leaves && !both_ways) continue;
      has_edge[edge] = true;
      reach.edges.push_back(edge);
      add_node(leaves ? edges.targets[edge] : edges.sources[edge], reach.hops[next] + 1);
    }
  }
  reach.members = std::ranges::upper_bound(reach.hops, radius) - reach.hops.begin();
  return reach;
}

}  // namespace

ReceptiveField field_in_graph(const Model& model, const Dataset& dataset, Index item) {
  const NodesInReach reach = pools(model) || model.preprocessing.hops == kAllHops
                                 ? graph_around(dataset, item)
                                 : nodes_around(model, dataset, item);
  ReceptiveField field{.data = part_of_graph(dataset, reach.nodes, reach.edges),
                       .items = pools(model) ? std::vector{item} : reach.nodes,
                       .is_cut_short = reach.is_cut_short};
  for (Index row = pools(model) ? 0 : 1; row < static_cast<Index>(reach.members); ++row) {
    const Index node = reach.nodes[row];
    field.members.push_back({0, row, reach.hops[row], dataset.id(node),
                             dataset.names.empty() ? "" : dataset.names[node],
                             pools(model) ? -1 : row});
  }
  return field;
}

}  // namespace cugat
