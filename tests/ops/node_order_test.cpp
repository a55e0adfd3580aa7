// The clustered order of a graph's nodes, and the plans that follow an order.
#include "kernels/base/graph/node_order.h"

#include <algorithm>
#include <cstdlib>

#include "host/model/preprocess/matching.h"
#include "kernels/cpu/graph/cuts.h"
#include "tests/ops/dynamic_layer.h"
#include "tests/ops/engine_test.h"
#include "tests/support/communities.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class NodeOrder : public EngineTest {
 protected:
  CooView view_of(const Coo& edges) {
    return {edges.nodes, edges.nodes, std::ssize(edges.sources), put(edges.sources),
            put(edges.targets)};
  }
  std::vector<Index> order_of(const Coo& edges) {
    return clustered_order(engine(), view_of(edges));
  }

  /// The share of the edges whose ends the order puts within `reach` of each other.
  static double share_within(Index reach, const Coo& edges, const std::vector<Index>& order) {
    if (!std::ranges::equal(sorted(order), in_order(edges.nodes))) return 0;
    const std::vector<Index> places = places_in(order);
    double near = 0;
    for (std::size_t edge = 0; edge < edges.sources.size(); ++edge)
      near += std::abs(places[edges.sources[edge]] - places[edges.targets[edge]]) <= reach ? 1 : 0;
    return near / static_cast<double>(edges.sources.size());
  }
  static std::vector<Index> sorted(std::vector<Index> numbers) {
    std::ranges::sort(numbers);
    return numbers;
  }
};
CUGAT_ON_EACH_DEVICE(NodeOrder);

/// The other back ends have the same order, and the emulated one would take long to find it.
using LargeNodeOrder = NodeOrder;
INSTANTIATE_TEST_SUITE_P(, LargeNodeOrder, ::testing::Values(Device::cpu), DeviceTest::name);

TEST_P(NodeOrder, IsTheOneThatCheckpointsRelyOn) {
  const Coo edges = shuffled(communities(6000, 30'000, 50));
  for (int variant = 0; variant < 3; ++variant) {
    const std::shared_ptr<void> schedule = variant > 0 ? other_schedule(variant) : nullptr;
    use({.threads = variant + 1});
    const std::vector<Index> order = order_of(edges);
    EXPECT_GT(share_within(50, edges, order), 0.9);
    std::uint64_t hash = 0;
    for (const Index node : order) hash = split_mix(hash, node);
    EXPECT_EQ(hash, 5276610471199875500U);
  }
}

TEST_P(NodeOrder, IgnoresHowTheEdgesAreListed) {
  const Coo edges = shuffled(communities(500, 2000, 20));
  Coo relisted{edges.nodes,
               {edges.targets.rbegin(), edges.targets.rend()},
               {edges.sources.rbegin(), edges.sources.rend()}};
  for (Index edge = 0; edge < 300; ++edge) {
    relisted.sources.insert(relisted.sources.end(), {edges.sources[edge], edge});
    relisted.targets.insert(relisted.targets.end(), {edges.targets[edge], edge});
  }
  EXPECT_EQ(order_of(relisted), order_of(edges));
}

TEST_P(NodeOrder, HoldsEachNodeOnceInAnyGraph) {
  const Coo star{300, in_order(300), std::vector<Index>(300, 7)};
  for (const Coo& edges : {Coo{}, Coo{1}, Coo{5}, Coo{3, {1}, {1}}, Coo{2, {0}, {1}}, star})
    EXPECT_EQ(sorted(order_of(edges)), in_order(edges.nodes));
}

TEST_P(NodeOrder, APlanInAnyOrderGivesTheSameResults) {
  Edges graph = hub_edges({40, cpu::kPieceEdges + 1});
  graph.sources = graph.targets = std::max(graph.sources, graph.targets);
  std::vector<Index> order = in_order(graph.targets);
  PortableRandom(1).shuffle(order);
  const CooView view = view_of({graph.targets, graph.from, graph.to});
  const GraphPlan given = engine().plan(view), ordered = engine().plan_in_order(view, order);

  const WorkList& work = ordered.data().view.outgoing.work;
  std::vector<WorkItem> items = engine().download(work.items + work.chunks, work.packed);
  std::ranges::sort(items, {},
                    [](const WorkItem& item) { return std::pair(item.begin, item.end); });
  std::erase_if(items, [](const WorkItem& item) { return item.begin == item.end; });
  const std::vector<Index> places = places_in(order);
  EXPECT_TRUE(
      std::ranges::is_sorted(items, {}, [&](const WorkItem& item) { return places[item.row]; }));

  const Problem gat =
      random_problem(graph, {.shape = {2, 4}, .edge_scores = true, .dropout = 0.3F});
  for (const Kernels kernels : kBothKernels) {
    expect_same_bits(Layer(engine(), gat, ordered).solve(kernels),
                     Layer(engine(), gat, given).solve(kernels));
  }
  for (const DynamicSettings& settings :
       {DynamicSettings{Scoring::gatv2, {1, 4}, 2}, DynamicSettings{Scoring::dot, {1, 8}}}) {
    const DynamicProblem problem = random_dynamic_problem(graph, settings);
    const Results actual = DynamicLayer(engine(), problem, ordered).solve();
    Results expected = DynamicLayer(engine(), problem, given).solve();
    expect_near(actual, expected, Precision::fp32);
    expected.erase("grad_attention");  // These two are summed over the rows.
    expected.erase("grad_projection");
    expect_same_bits(actual, expected);
  }
  order.pop_back();
  EXPECT_ERROR(engine().plan_in_order(view, order), "does not fit a graph of");
}

TEST_P(LargeNodeOrder, GathersTheTwoSidesOfABipartiteGraph) {
  Coo edges = communities(10'000, 100'000, 100);
  edges.nodes *= 2;
  for (Index& target : edges.targets) target += 10'000;
  EXPECT_GT(share_within(200, edges, order_of(edges)), 0.9);
  edges = shuffled(edges);
  EXPECT_GT(share_within(200, edges, order_of(edges)), 0.9);
}

TEST_P(LargeNodeOrder, JoinsTheSmallClustersOfAMesh) {
  constexpr Index kSide = 200;
  Coo mesh{kSide * kSide};
  for (Index node = 0; node + kSide < mesh.nodes; ++node) {
    mesh.sources.insert(mesh.sources.end(), {node, node});
    mesh.targets.insert(mesh.targets.end(), {node + 1, node + kSide});
  }
  mesh = shuffled(mesh);
  EXPECT_GT(share_within(1000, mesh, order_of(mesh)), 0.9);
}

TEST_P(LargeNodeOrder, IsOfferedOnlyWhereItPays) {
  constexpr Index kNodes = 1 << 16, kEdges = 1 << 18;
  const Coo ordered = communities(kNodes, kEdges, 100), hidden = shuffled(ordered);
  EXPECT_GT(share_within(100, hidden, better_order(engine(), hidden)), 0.85);
  EXPECT_TRUE(better_order(engine(), ordered).empty());
  EXPECT_TRUE(better_order(engine(), shuffled(communities(kNodes - 1, kEdges, 100))).empty());
  EXPECT_TRUE(better_order(engine(), shuffled(communities(kNodes, kEdges - 1, 100))).empty());
  // No order brings the spokes of a star near its hub.
  Coo star = ordered;
  std::ranges::fill(star.targets, kNodes / 2);
  EXPECT_TRUE(better_order(engine(), star).empty());
  EXPECT_TRUE(better_order(engine(), Coo{kNodes, hidden.sources, hidden.sources}).empty());
}

}  // namespace
}  // namespace cugat::test
