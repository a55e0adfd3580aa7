#include "host/batches/neighbourhood.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// The peak memory while a graph is sorted and transposed. A third to a half of it stays in use.
constexpr double kSetUpBytesPerEdge = 28;
/// The host's peak, if no transpose is to follow.
constexpr double kSortedBytesPerEdge = 8;
constexpr Index kSampledRows = 1024;

void require_edges(Engine& engine, const std::string& what, double edges,
                   double bytes_per_edge = kSetUpBytesPerEdge) {
  const std::string named = text(what, ", with about ", std::llround(edges), " edges,");
  require_memory(named, edges * bytes_per_edge, engine.free_bytes());
  if (edges > std::numeric_limits<Index>::max()) {
    fail(named, " is past the limit of ", std::numeric_limits<Index>::max());
  }
}

/// Estimates the size of an expansion by searching outwards from evenly spaced rows.
double estimate_edges(const Csr& graph, int hops) {
  const Index stride = ceil_div(graph.nodes(), kSampledRows);
  std::vector<Index> seen_from(graph.nodes(), -1);
  std::vector<Index> found;
  double edges = 0;
  std::int64_t row = 0;
  // Past this much work the answer is plain, and a refusal should be quick.
  for (std::int64_t work = 0; row < graph.nodes() && work < 200'000'000; row += stride) {
    const auto start = static_cast<Index>(row);
    found.assign(1, start);
    seen_from[start] = start;
    std::size_t next = 0;
    for (int hop = 0; hop < hops; ++hop) {
      for (const std::size_t end = found.size(); next < end; ++next) {
        for (const Index at : edges_of(graph, found[next])) {
          const Index source = graph.sources[at];
          if (std::exchange(seen_from[source], start) != start) found.push_back(source);
        }
        work += row_length(graph, found[next]);
      }
    }
    edges += static_cast<double>(found.size());
  }
  return edges * stride / static_cast<double>(row) * graph.nodes();
}

/// A lower bound that sampled rows can miss: two hops join all of a hub's sources to its targets.
double edges_through_largest_hub(const Csr& graph) {
  std::vector<Index> targets(graph.nodes());
  for (const Index source : graph.sources) ++targets[source];
  double edges = 0;
  for (Index node = 0; node < graph.nodes(); ++node)
    edges = std::max(edges, static_cast<double>(row_length(graph, node)) * targets[node]);
  return edges;
}

Adjacency expand(Engine& engine, const Adjacency& one_hop, int hops) {
  const std::string what = text("the ", hops, "-hop neighbourhood");
  const Csr graph = download(engine, one_hop);
  require_edges(engine, what, edges_through_largest_hub(graph));
  require_edges(engine, what, estimate_edges(graph, hops));
  Adjacency reached = engine.multiply_patterns(one_hop, one_hop);
  for (Index hop = 2, before = one_hop.entries(); hop < hops && reached.entries() > before; ++hop) {
    before = reached.entries();
    reached = engine.multiply_patterns(reached, one_hop);
  }
  return reached;
}

Adjacency all_pairs(Engine& engine, std::span<const Index> nodes, const Dataset& dataset) {
  const auto graph_of = [&](Index row) { return graph_id(dataset.graph_ids, nodes[row]); };
  std::map<Index, std::vector<Index>> members;
  for (Index row = 0; row < std::ssize(nodes); ++row) members[graph_of(row)].push_back(row);
  double edges = 0;
  for (const auto& [graph, rows] : members) edges += std::pow(static_cast<double>(rows.size()), 2);
  require_edges(engine, "global attention", edges);
  require_memory("global attention", edges * sizeof(Index), free_host_bytes());

  Csr pairs;
  pairs.sources.reserve(static_cast<std::size_t>(edges));
  for (Index row = 0; row < std::ssize(nodes); ++row) {
    const std::vector<Index>& rows = members[graph_of(row)];
    pairs.sources.insert(pairs.sources.end(), rows.begin(), rows.end());
    pairs.row_offsets.push_back(static_cast<Index>(pairs.sources.size()));
  }
  return {pairs.nodes(), engine.upload(pairs.row_offsets), engine.upload(pairs.sources)};
}

Coo without_loops(const Coo& edges) {
  Coo others{edges.nodes};
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    if (edges.sources[edge] != edges.targets[edge])
      add_edge(others, edges.sources[edge], edges.targets[edge]);
  }
  return others;
}

}  // namespace

Adjacency build_neighbourhood(Engine& engine, const Coo& edges, std::span<const Index> nodes,
                              const Dataset& dataset, const Model& model, bool transposed) {
  const Preprocessing& preprocessing = model.preprocessing;
  if (preprocessing.hops == kAllHops) return all_pairs(engine, nodes, dataset);
  const bool both_ways = attends_both_ways(model);
  require_edges(engine, "the graph",
                static_cast<double>(edges.sources.size()) * (both_ways ? 2 : 1) + edges.nodes,
                transposed ? kSetUpBytesPerEdge : kSortedBytesPerEdge);
  if (preprocessing.hops == 1 && !preprocessing.self_loops) {
    if (std::ranges::equal(edges.sources, edges.targets, std::not_equal_to()))
      return engine.build_graph(edges, both_ways, /*loops=*/false);
    return engine.build_graph(without_loops(edges), both_ways, /*loops=*/false);
  }
  Adjacency one_hop = engine.build_graph(edges, both_ways, /*loops=*/true);
  if (preprocessing.hops == 1) return one_hop;
  return expand(engine, one_hop, preprocessing.hops);
}

Csr download(Backend& backend, const Adjacency& adjacency) {
  return {backend.download(adjacency.row_offsets.data(), adjacency.row_offsets.size()),
          backend.download(adjacency.neighbours.data(), adjacency.neighbours.size())};
}

std::vector<float> fixed_weights(const Csr& graph, Attention attention) {
  const auto degree = [&](Index node) { return std::max<double>(row_length(graph, node), 1); };
  std::vector<float> weights(graph.sources.size());
  for (Index target = 0; target < graph.nodes(); ++target) {
    for (const Index at : edges_of(graph, target)) {
      const Index other = attention == Attention::gcn ? graph.sources[at] : target;
      weights[at] = static_cast<float>(1 / std::sqrt(degree(target) * degree(other)));
    }
  }
  return weights;
}

}  // namespace cugat
