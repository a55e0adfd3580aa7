// Label propagation (Raghavan et al., 2007) on a sample of each node's neighbours, repeated on the
// graph of its clusters. docs/kernels.md describes it.
#include "kernels/base/graph/node_order.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/base/batching/draws.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr int kClusterLevels = 4;
constexpr int kPropagationRounds = 5;
/// A round moves the nodes in this many groups. Were all to move at once, the two sides of a
/// bipartite graph would swap their labels for ever.
constexpr int kMoverGroups = 4;
/// A cluster of the first level stops growing at this part of the nodes, within these sizes, or the
/// hubs would draw all into one. Each level doubles the limit.
constexpr Index kClusterParts = 64, kMinClusterLimit = 1 << 12, kMaxClusterLimit = 1 << 14;
/// Two levels' samples, and a dozen numbers for the clusters and the sort.
constexpr double kClusteringBytesPerNode = sizeof(Index) * (2 * kSampledNeighbours + 12);

/// An order is judged by this many edges. One is near if its ends are no further apart than this
/// part of the nodes, and this many.
constexpr Index kJudgedEdges = 1 << 14, kNearParts = 16, kMaxNearDistance = 1 << 15;
/// Shares of near edges: that of an order good enough to keep, and what a new one must add.
constexpr double kGoodNearShare = 0.75, kMinNearGain = 0.1;

/// One level's clusters, with their memory.
class ClusterLevel {
 public:
  ClusterLevel(Engine& engine, const std::vector<Index>& weights, const Index* holders)
      : engine_(engine),
        slots_(engine.allocate<std::uint32_t>(weights.size() * kSampledNeighbours)),
        weights_(engine.upload(weights)),
        labels_(engine.allocate<Index>(weights.size())),
        sizes_(engine.allocate<Index>(weights.size())),
        clusters_{static_cast<Index>(weights.size()),
                  {slots_.data()},
                  holders,
                  weights_.data(),
                  labels_.data(),
                  sizes_.data()} {
    engine.enqueue(StartClusters{clusters_}, nullptr);
  }

  const Clusters& clusters() const { return clusters_; }

  /// Finds the clusters, and replaces each label by its cluster's number. Returns their sizes.
  std::vector<Index> propagate(Index max_size) const {
    const Index nodes = clusters_.nodes, group = ceil_div(nodes, kMoverGroups);
    const Buffer<Index> choices = engine_.allocate<Index>(group);
    for (int round = 0; round < kPropagationRounds; ++round) {
      for (Index first = 0, count = 0; first < nodes; first += count) {
        count = std::min(group, nodes - first);
        const Movers movers{clusters_, first, count, choices.data()};
        engine_.enqueue(ChooseClusters{movers, max_size}, nullptr);
        engine_.enqueue(JoinClusters{movers}, nullptr);
      }
    }
    std::vector<Index> numbers = engine_.download(clusters_.sizes, nodes), sizes;
    for (Index& number : numbers) {
      const Index size = std::exchange(number, static_cast<Index>(sizes.size()));
      if (size > 0) sizes.push_back(size);
    }
    const Buffer<Index> table = engine_.upload(numbers);
    engine_.enqueue(LookUp{nodes, table.data(), clusters_.labels, clusters_.labels}, nullptr);
    engine_.synchronize();
    return sizes;
  }

 private:
  Engine& engine_;
  Buffer<std::uint32_t> slots_;
  Buffer<Index> weights_, labels_, sizes_;
  Clusters clusters_;
};

/// Keeps the order within each cluster.
Buffer<Index> sorted_by_cluster(Engine& engine, const Buffer<Index>& order, const Index* holders,
                                Index clusters) {
  const auto nodes = static_cast<Index>(order.size());
  const Buffer<Index> keys = engine.allocate<Index>(nodes), origins = engine.allocate<Index>(nodes);
  const Buffer<Index> offsets = engine.allocate<Index>(clusters + std::size_t{1});
  Buffer<Index> sorted = engine.allocate<Index>(nodes);
  const GroupEntries sort{{nodes},        {clusters},    keys.data(),   order.data(),
                          offsets.data(), sorted.data(), origins.data()};
  const Buffer<std::byte> workspace = engine.allocate<std::byte>(engine.workspace_bytes(sort));
  engine.enqueue(LookUp{nodes, holders, order.data(), keys.data()}, nullptr);
  engine.enqueue(sort, workspace.data());
  engine.synchronize();
  return sorted;
}

/// Edges drawn at random, in host memory.
Coo judged_edges(Engine& engine, const CooView& graph) {
  std::vector<Index> drawn(kJudgedEdges);
  for (Index at = 0; at < kJudgedEdges; ++at)
    drawn[at] = draw_below(split_mix(0, at), static_cast<Index>(graph.edges));
  const auto ends = [&](const Index* of_edges) {
    const Buffer<Index> found = engine.upload(drawn);
    engine.enqueue(LookUp{kJudgedEdges, of_edges, found.data(), found.data()}, nullptr);
    return engine.download(found.data(), found.size());
  };
  return {graph.targets, ends(graph.edge_sources), ends(graph.edge_targets)};
}

/// Loops are left out, since no order changes them.
template <class PlaceOf>
double near_share(const Coo& edges, const PlaceOf& place_of) {
  const Index reach = std::min(edges.nodes / kNearParts, kMaxNearDistance);
  Index counted = 0, near = 0;
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    const Index distance = std::abs(place_of(edges.sources[edge]) - place_of(edges.targets[edge]));
    counted += distance > 0 ? 1 : 0;
    near += distance > 0 && distance <= reach ? 1 : 0;
  }
  return counted > 0 ? static_cast<double>(near) / counted : 1;
}

}  // namespace

std::vector<Index> clustered_order(Engine& engine, const CooView& graph) {
  const Index nodes = graph.targets;
  if (nodes == 0) return {};
  require_memory("ordering the nodes", kClusteringBytesPerNode * nodes, engine.free_bytes());
  std::vector<Index> numbers(nodes);
  std::iota(numbers.begin(), numbers.end(), 0);
  Buffer<Index> order = engine.upload(numbers);

  const ClusterLevel first(engine, std::vector<Index>(nodes, 1), nullptr);
  const NeighbourSample sample = first.clusters().sample;
  engine.enqueue(
      SampleEdges{static_cast<Index>(graph.edges), graph.edge_sources, graph.edge_targets, sample},
      nullptr);
  const Index max_size = std::clamp(nodes / kClusterParts, kMinClusterLimit, kMaxClusterLimit);
  std::vector<Index> sizes = first.propagate(max_size);
  Index* const holders = first.clusters().labels;
  for (int level = 1;; ++level) {
    order = sorted_by_cluster(engine, order, holders, static_cast<Index>(sizes.size()));
    if (level == kClusterLevels) return engine.download(order.data(), order.size());
    const ClusterLevel next(engine, sizes, holders);
    engine.enqueue(SampleClusters{nodes, sample, next.clusters()}, nullptr);
    sizes = next.propagate(max_size << level);
    engine.enqueue(LookUp{nodes, next.clusters().labels, holders, holders}, nullptr);
    engine.synchronize();
  }
}

std::vector<Index> better_order(Engine& engine, const CooView& graph) {
  if (is_too_small_to_order(graph)) return {};
  const Coo judged = judged_edges(engine, graph);
  const double given = near_share(judged, std::identity());
  if (given >= kGoodNearShare) return {};
  std::vector<Index> order = clustered_order(engine, graph);
  const std::vector<Index> places = places_in(order);
  if (near_share(judged, [&](Index node) { return places[node]; }) < given + kMinNearGain)
    return {};
  return order;
}

std::vector<Index> better_order(Engine& engine, const Coo& edges) {
  CooView graph{edges.nodes, edges.nodes, checked_index(std::ssize(edges.sources), "edges"),
                edges.sources.data(), edges.targets.data()};
  if (engine.on_cpu() || is_too_small_to_order(graph)) return better_order(engine, graph);
  require_memory("the graph", 2.0 * sizeof(Index) * static_cast<double>(graph.edges),
                 engine.free_bytes());
  const Buffer<Index> sources = engine.upload(edges.sources),
                      targets = engine.upload(edges.targets);
  graph.edge_sources = sources.data();
  graph.edge_targets = targets.data();
  return better_order(engine, graph);
}

std::vector<Index> places_in(const std::vector<Index>& order) {
  std::vector<Index> places(order.size());
  for (Index place = 0; place < std::ssize(order); ++place) places[order[place]] = place;
  return places;
}

}  // namespace cugat
