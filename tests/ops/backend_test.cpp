// Plans, memory, and the refusal of bad arguments.
#include <algorithm>
#include <limits>
#include <thread>

#include "kernels/base/graph/plan.h"
#include "kernels/cuda/runtime/tuning.h"
#include "tests/ops/counting_memory.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class Backends : public DeviceTest {
 protected:
  void expect_usable() { expect_right(backend(), random_problem(random_edges(5, 5, 20), {})); }

  /// Every entry is in one item, no item is over its bound, long rows come first, and short
  /// rows go window by window, longest first in each.
  void expect_bounded(const WorkList& work, Index rows, Index edges) {
    const LaunchShape& shape = launch_shape(kLaunchShapes, edges);
    const std::vector<WorkItem> items = backend().download(work.items, work.chunks + work.packed);
    const auto length = [](const WorkItem& item) { return item.end - item.begin; };
    std::vector<int> visits(edges);
    for (Index i = 0; i < std::ssize(items); ++i) {
      ASSERT_LE(length(items[i]), i < work.chunks ? shape.chunk_edges : shape.packed_edges);
      ASSERT_EQ(items[i].partial, i < work.partials ? i : WorkItem::kWholeRow);
      for (Index entry = items[i].begin; entry < items[i].end; ++entry) ++visits.at(entry);
    }
    EXPECT_EQ(std::ranges::count(visits, 1), edges);
    EXPECT_EQ(std::ssize(items) - work.partials + work.split_rows, rows);
    const auto first_short = items.begin() + work.chunks;
    EXPECT_TRUE(
        std::ranges::is_sorted(items.begin() + work.partials, first_short, std::greater(), length));
    EXPECT_TRUE(std::ranges::is_sorted(first_short, items.end(), {}, [&](const WorkItem& item) {
      return std::pair(item.row / cuda::kWindowRows, -length(item));
    }));
  }
};
CUGAT_ON_EACH_DEVICE(Backends);

TEST_P(Backends, StarWithAMillionSpokes) {
  constexpr Index kSpokes = 1'000'000;
  const Edges inward = star_edges(kSpokes);
  for (const Edges& graph : {inward, Edges{1, kSpokes, inward.to, inward.from}}) {
    const GraphPlan plan = plan_coo(backend(), graph);
    if (!on_cpu()) {
      expect_bounded(plan.data().view.incoming.work, graph.targets, kSpokes);
      expect_bounded(plan.data().view.outgoing.work, graph.sources, kSpokes);
    }
    Problem problem = random_problem(graph, {});
    // With a mean, so that a sum of a million is not mostly cancellation.
    for (float& value : problem.values) value += 1;
    for (float& gradient : problem.grad_output) gradient += 1;
    const Results results = Layer(backend(), problem, plan).solve(Kernels::fused);
    expect_near({{"output", results.at("output")}, {"grad_values", results.at("grad_values")}},
                reference(problem), Precision::fp32);
  }
}

TEST_P(Backends, BadIndicesAreRefusedByValue) {
  for (const Index bad : {4, -1, std::numeric_limits<Index>::max()}) {
    const std::string outside = text(" index ", bad, ", outside the range [0, 4)");
    const Edges bad_source{4, 9, {0, bad, 1}, {0, 1, 8}};
    EXPECT_ERROR(plan_coo(backend(), bad_source), "edge 1 has source" + outside);
    EXPECT_ERROR(plan_csr(backend(), bad_source), "edge 1 has source" + outside);
    EXPECT_ERROR(plan_coo(backend(), {9, 4, {0, 8, 1}, {0, 1, bad}}),
                 "edge 2 has target" + outside);
  }
  EXPECT_ERROR(plan_coo(backend(), {0, 0, {0}, {0}}), "index 0, outside the range [0, 0)");
  expect_usable();
}

TEST_P(Backends, BadOffsetsAndSizesAreRefused) {
  const Buffer<Index> zeros = backend().upload<Index>({0, 0, 0});
  const auto plan = [&](const std::vector<Index>& offsets) {
    backend().plan(CsrView{1, 2, 3, backend().upload(offsets).data(), zeros.data()});
  };
  EXPECT_ERROR(plan({1, 2, 3}), "start at 1");
  EXPECT_ERROR(plan({0, 4, 3}), "fall from 4 to 3");
  EXPECT_ERROR(plan({0, 1, 2}), "end at 2");
  EXPECT_ERROR(backend().plan(CooView{1, 1, 1LL << 31, zeros.data(), zeros.data()}), "2147483648");
  EXPECT_ERROR(backend().plan(CooView{-7, 1}), "-7");
  EXPECT_ERROR(backend().plan(CooView{1, 1, 1}), "null");
  expect_usable();
}

TEST_P(Backends, BadArgumentsAreRefused) {
  const Problem problem = skewed_problem();
  const GraphPlan plan = plan_coo(backend(), problem.graph);
  Layer layer(backend(), problem, plan);
  const auto run_with = [&](auto change) {
    AttentionBackward op = layer.attention_backward();
    change(op);
    layer.run(op);
  };
  EXPECT_ERROR(run_with([](auto& op) { op.forward.shape.heads = 0; }), "not 0");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.shape.heads = 65536; }), "not 65536");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.shape.width = 1 << 30; }), "3 x 1073741824");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.dropout.rate = 1.5F; }), "not 1.5");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.dropout.rate = NAN; }), "nan");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.dropout.seed = nullptr; }), "seed");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.values = nullptr; }), "values is null");
  EXPECT_ERROR(run_with([](auto& op) { op.forward.saved = nullptr; }), "saved is null");
  EXPECT_ERROR(run_with([](auto& op) { op.grad_scores.edge = nullptr; }), "grad_scores.edge");
  EXPECT_ERROR(backend().run(plan, layer.attention_backward(), {}), "the workspace has 0 bytes");
  EXPECT_ERROR(backend().run({}, layer.attention_forward(), layer.workspace()), "plan is empty");
  if (!on_cpu()) {
    EXPECT_ERROR(cpu_backend()->run(plan, layer.attention_forward(), layer.workspace()),
                 "another device");
  }
  expect_usable();
}

TEST_P(Backends, OnlyPlansAllocateAndTheyGiveAllBack) {
  const auto memory = std::make_shared<CountingMemory>(backend());
  const std::unique_ptr<Backend> counted = make_backend(memory);
  {
    Layer layer(*counted, skewed_problem());
    const int allocations = memory->allocations();
    for (const Kernels kernels : kBothKernels) layer.solve(kernels);
    EXPECT_EQ(memory->allocations(), allocations);
  }
  EXPECT_EQ(memory->bytes(), 0);
}

TEST_P(Backends, APlanOutlivesItsBackEndAndServesManyThreads) {
  const Problem problem = skewed_problem();
  const GraphPlan plan = plan_coo(*make_backend(), problem.graph);
  std::vector<Results> results(3);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Results& result : results) {
      threads.emplace_back(
          [&] { result = Layer(*make_backend(), problem, plan).solve(Kernels::fused); });
    }
  }
  const Results alone = Layer(backend(), problem).solve(Kernels::fused);
  for (const Results& result : results) expect_same_bits(result, alone);
}

}  // namespace
}  // namespace cugat::test
