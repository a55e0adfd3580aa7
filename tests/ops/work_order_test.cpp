// The order of a GPU's work list: what it does for a cache, and that no result depends on it.
#include <algorithm>
#include <list>
#include <random>
#include <utility>

#include "kernels/cuda/runtime/engine.h"
#include "tests/ops/dynamic_layer.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"

namespace cugat::test {
namespace {

using WorkOrder = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, WorkOrder, ::testing::Values(Device::cuda), DeviceTest::name);

/// Each target has from 1 to 12 sources, whose numbers are within `reach` of its own.
Edges banded_edges(Index nodes, Index reach) {
  std::mt19937 random(1);
  Edges graph{nodes, nodes};
  for (Index target = 0; target < nodes; ++target) {
    for (auto left = 1 + random() % 12; left > 0; --left) {
      const auto step = static_cast<Index>(random() % (2 * reach + 1)) - reach;
      graph.from.push_back((target + step + nodes) % nodes);
      graph.to.push_back(target);
    }
  }
  return graph;
}

/// The share of the items' gathers that hit a cache of the `capacity` nodes last used.
double modelled_hits(const std::vector<WorkItem>& items, const std::vector<Index>& neighbours,
                     Index nodes, std::size_t capacity) {
  std::list<Index> cached;  // The last used comes first.
  std::vector<std::list<Index>::iterator> places(nodes, cached.end());
  double hits = 0;
  for (const WorkItem& item : items) {
    for (Index entry = item.begin; entry < item.end; ++entry) {
      auto& place = places[neighbours[entry]];
      if (place != cached.end()) {
        ++hits;
        cached.splice(cached.begin(), cached, place);
        continue;
      }
      place = cached.insert(cached.begin(), neighbours[entry]);
      if (cached.size() <= capacity) continue;
      places[cached.back()] = cached.end();
      cached.pop_back();
    }
  }
  return hits / static_cast<double>(neighbours.size());
}

TEST_P(WorkOrder, ABandedGraphHitsACacheAsOftenAsInTheOrderOfItsIds) {
  constexpr Index kNodes = 40'000;
  const Edges graph = banded_edges(kNodes, 300);
  const GraphPlan plan = plan_coo(backend(), graph);
  for (const Rows& rows : {plan.data().view.incoming, plan.data().view.outgoing}) {
    const std::vector<Index> neighbours = backend().download(rows.neighbours, graph.size());
    const auto hits = [&](const std::vector<WorkItem>& items) {
      return modelled_hits(items, neighbours, kNodes, 5000);
    };
    std::vector<WorkItem> items =
        backend().download(rows.work.items, rows.work.chunks + rows.work.packed);
    const double planned = hits(items);
    std::ranges::sort(items, {}, &WorkItem::row);
    const double by_id = hits(items);
    std::ranges::stable_sort(items, {}, [](const WorkItem& item) { return item.begin - item.end; });
    EXPECT_GT(by_id, 0.8);
    EXPECT_GT(planned, by_id - 0.02);
    EXPECT_LT(hits(items), by_id / 2);  // So the model can tell a good order from a bad one.
  }
}

TEST_P(WorkOrder, ALargeGraphsLongRowsAndTheirPiecesGoByWindowsToo) {
  const LaunchShape& shape = kLaunchShapes.front();
  Edges graph{cuda::kMaxCachedRows + 1, cuda::kMaxCachedRows + 1};
  for (const Index least : {shape.packed_edges + 1, shape.chunk_edges + 1}) {
    for (Index window = 0; window < 3; ++window) {  // The later rows are the longer.
      graph.to.insert(graph.to.end(), least + window, window * cuda::kWindowRows + least);
      for (Index source = 0; source < least + window; ++source) graph.from.push_back(source);
    }
  }
  const GraphPlan plan = plan_coo(backend(), graph);
  const WorkList& work = plan.data().view.incoming.work;
  ASSERT_EQ(work.partials, 6);
  std::vector<Index> windows;
  for (const WorkItem& item : backend().download(work.items, work.chunks))
    windows.push_back(item.row / cuda::kWindowRows);
  EXPECT_EQ(windows, (std::vector<Index>{0, 0, 1, 1, 2, 2, 0, 1, 2}));
  const Problem problem = random_problem(graph, {.shape = {1, 1}});
  const auto by_length = std::make_shared<GraphPlan::Data>(plan.data());
  by_length->view.incoming.work.items += std::exchange(by_length->view.incoming.work.by_length, 0);
  expect_same_bits(Layer(backend(), problem, plan).solve(Kernels::fused),
                   Layer(backend(), problem, GraphPlan(by_length)).solve(Kernels::fused));
}

TEST_P(WorkOrder, WindowsChangeNoBit) {
  const LaunchShape& shape = kLaunchShapes.front();
  const Edges graph =
      hub_edges({shape.packed_edges + 1, shape.chunk_edges + 1}, cuda::kWindowRows + 500, 6000);
  const GraphPlan windowed = plan_coo(backend(), graph);
  const auto data = std::make_shared<GraphPlan::Data>(windowed.data());
  for (WorkList* work : {&data->view.incoming.work, &data->view.outgoing.work}) {
    ASSERT_GT(work->by_length, 0);
    work->items += std::exchange(work->by_length, 0);
    const auto items = backend().download(work->items + work->chunks, work->packed);
    EXPECT_TRUE(std::ranges::is_sorted(items, {},
                                       [](const WorkItem& item) { return item.begin - item.end; }));
  }
  const GraphPlan by_length(data);

  const Problem gat =
      random_problem(graph, {.shape = {1, 4}, .edge_scores = true, .dropout = 0.3F});
  for (const Kernels kernels : kBothKernels) {
    expect_same_bits(Layer(backend(), gat, windowed).solve(kernels),
                     Layer(backend(), gat, by_length).solve(kernels));
  }
  for (const DynamicSettings& settings :
       {DynamicSettings{Scoring::gatv2, {1, 4}, 2}, DynamicSettings{Scoring::dot, {1, 8}}}) {
    const DynamicProblem problem = random_dynamic_problem(graph, settings);
    expect_same_bits(DynamicLayer(backend(), problem, windowed).solve(),
                     DynamicLayer(backend(), problem, by_length).solve());
  }
}

}  // namespace
}  // namespace cugat::test
