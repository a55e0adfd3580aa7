// Graph set-up on each device, and the conversions on the host.
#include <algorithm>
#include <set>

#include "tests/ops/engine_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

/// (target, source), so in CSR order.
using Pairs = std::vector<std::pair<Index, Index>>;

Coo random_coo(Index nodes, Index edges) {
  const Edges graph = random_edges(nodes, nodes, edges);
  return {nodes, graph.from, graph.to};
}

class GraphSetup : public EngineTest {
 protected:
  std::vector<Index> read(const Buffer<Index>& buffer) const {
    return engine().download(buffer.data(), buffer.size());
  }

  Pairs pairs_of(const Adjacency& graph) const {
    const Coo coo = to_coo(Csr{read(graph.row_offsets), read(graph.neighbours)});
    EXPECT_EQ(graph.columns, coo.nodes);
    Pairs pairs;
    for (Index edge = 0; edge < graph.entries(); ++edge) {
      pairs.emplace_back(coo.targets[edge], coo.sources[edge]);
    }
    return pairs;
  }
};
CUGAT_ON_EACH_DEVICE(GraphSetup);

TEST_P(GraphSetup, SortsMergesDuplicatesAndAddsEachLoopOnce) {
  for (const Coo& edges : {Coo{}, Coo{3}, Coo{2, {1, 0, 1}, {1, 1, 1}}, random_coo(30, 400),
                           random_coo(70000, 20000)}) {
    for (const bool both_ways : {false, true}) {
      std::set<std::pair<Index, Index>> expected;
      for (Index node = 0; node < edges.nodes; ++node) expected.emplace(node, node);
      for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
        expected.emplace(edges.targets[edge], edges.sources[edge]);
        if (both_ways) expected.emplace(edges.sources[edge], edges.targets[edge]);
      }
      const Adjacency graph = engine().build_graph(edges, both_ways, true);
      EXPECT_EQ(graph.rows(), edges.nodes);
      EXPECT_TRUE(std::ranges::equal(pairs_of(graph), expected)) << edges.nodes << " nodes";
    }
  }
}

TEST_P(GraphSetup, LoopsAreAddedOnlyIfAskedFor) {
  EXPECT_EQ(pairs_of(engine().build_graph(Coo{3, {0, 0}, {2, 2}}, true, false)),
            (Pairs{{0, 2}, {2, 0}}));
  EXPECT_EQ(read(engine().build_graph(Coo{2}, true, false).row_offsets), std::vector<Index>(3));
}

TEST_P(GraphSetup, TheTransposeNamesEachEdge) {
  const auto topology =
      engine().make_topology(engine().build_graph(random_coo(50, 300), false, true), true);
  const Pairs incoming = pairs_of(topology->incoming);
  const Pairs outgoing = pairs_of(*topology->outgoing);
  const std::vector<Index> edges = read(topology->outgoing->edge_ids);
  ASSERT_EQ(outgoing.size(), incoming.size());
  EXPECT_EQ(std::ranges::adjacent_find(outgoing, std::greater_equal()), outgoing.end());
  for (std::size_t entry = 0; entry < outgoing.size(); ++entry) {
    EXPECT_EQ(incoming.at(edges[entry]), std::pair(outgoing[entry].second, outgoing[entry].first));
  }
}

TEST_P(GraphSetup, ProductsGiveTheKHopNeighbourhood) {
  const Adjacency one = engine().build_graph(random_coo(60, 110), false, true);
  const Pairs steps = pairs_of(one);
  Adjacency power = engine().multiply_patterns(one, one);
  std::set reached(steps.begin(), steps.end());
  for (int hops = 2; hops <= 4; ++hops) {
    const std::set before = reached;
    for (const auto& [target, middle] : before) {
      for (const auto& [row, source] : steps) {
        if (row == middle) reached.emplace(target, source);
      }
    }
    ASSERT_GT(reached.size(), before.size());
    EXPECT_TRUE(std::ranges::equal(pairs_of(power), reached)) << hops << " hops";
    power = engine().multiply_patterns(power, one);
  }
}

TEST_P(GraphSetup, TheSquareOfACompleteGraphIsComplete) {
  // 1,300 nodes form more intermediate products than the 2^31 that one SpGEMM call can.
  const Index nodes = on_gpu() ? 1300 : 40;
  Coo edges{nodes};
  for (Index pair = 0; pair < nodes * nodes; ++pair) {
    edges.sources.push_back(pair % nodes);
    edges.targets.push_back(pair / nodes);
  }
  const Adjacency one = engine().build_graph(edges, /*both_ways=*/false, /*loops=*/true);
  EXPECT_TRUE(pairs_of(engine().multiply_patterns(one, one)) == pairs_of(one));
}

TEST_P(GraphSetup, AProductMayHaveEmptyRowsOrNoEntries) {
  const auto square = [&](const Coo& edges) {
    const Adjacency one = engine().build_graph(edges, /*both_ways=*/false, /*loops=*/false);
    return pairs_of(engine().multiply_patterns(one, one));
  };
  EXPECT_EQ(square({4, {0, 1}, {1, 2}}), (Pairs{{2, 0}}));
  EXPECT_EQ(square({4, {0}, {1}}), Pairs{});
  EXPECT_EQ(square({4}), Pairs{});
}

TEST_P(GraphSetup, APrefixPlanIsTheGraphOfItsRows) {
  Coo edges = random_coo(90, 4000);
  for (std::size_t edge = 0; edge < edges.sources.size(); ++edge) {
    if (edges.targets[edge] < 40) edges.sources[edge] %= 70;
  }
  const auto topology = engine().make_topology(engine().build_graph(edges, false, true), true);
  for (const Index targets : {0, 1, 40}) {
    Edges prefix{70, targets};
    for (const auto& [target, source] : pairs_of(topology->incoming)) {
      if (target >= targets) break;
      prefix.from.push_back(source);
      prefix.to.push_back(target);
    }
    expect_right(engine(), random_problem(prefix, {.shape = {3, 8}, .dropout = 0.3F}),
                 engine().plan_prefix(topology, targets, 70));
  }
}

TEST(Conversions, KeepDuplicatesLoopsAndEachTargetsOrder) {
  const Coo coo{4, {2, 1, 0, 2, 1}, {0, 3, 0, 0, 1}};
  const Coo grouped{4, {2, 0, 2, 1, 1}, {0, 0, 0, 1, 3}};
  const Csr csr{{0, 3, 4, 4, 5}, {2, 0, 2, 1, 1}};
  const AdjacencyLists lists{{2, 0, 2}, {1}, {}, {1}};
  EXPECT_EQ(to_csr(coo), csr);
  EXPECT_EQ(to_csr(lists), csr);
  EXPECT_EQ(to_coo(csr), grouped);
  EXPECT_EQ(to_coo(lists), grouped);
  EXPECT_EQ(to_adjacency_lists(coo), lists);
  EXPECT_EQ(to_adjacency_lists(csr), lists);
  EXPECT_EQ(to_coo(to_adjacency_lists(Csr{})), Coo{});
}

TEST(Conversions, NameTheValueAtFault) {
  EXPECT_ERROR(to_csr(Coo{2, {0, 2}, {0, 1}}), "edge 1 has source index 2");
  EXPECT_ERROR(to_csr(Coo{2, {0}, {-1}}), "edge 0 has target index -1");
  EXPECT_ERROR(to_csr(Coo{2, {0, 1}, {0}}), "2 sources but 1 targets");
  EXPECT_ERROR(to_csr(AdjacencyLists{{0}, {7}}), "index 7");
  EXPECT_ERROR(to_coo(Csr{{0, 2, 1}, {0}}), "fall from 2 to 1");
  EXPECT_ERROR(to_coo(Csr{{}, {}}), "empty");
}

}  // namespace
}  // namespace cugat::test
