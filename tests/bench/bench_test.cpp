#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "bench/native/best_table.h"
#include "bench/native/cache_model.h"
#include "bench/native/layer_cases.h"
#include "bench/native/power_law.h"
#include "bench/native/reference.h"
#include "bench/native/run.h"

namespace cugat::bench {
namespace {

TEST(PowerLaw, HasExactlyItsSizesAndNoDuplicates) {
  for (const PowerLaw law : {*parse_power_law("pubmed-shape"), PowerLaw{2708, 13264, 169},
                             PowerLaw{1, 1, 1}, PowerLaw{7, 49, 7}, PowerLaw{500, 500, 500},
                             PowerLaw{3000, 29999, 10}, PowerLaw{2000, 200000, 1900}}) {
    SCOPED_TRACE(law.edges);
    const Csr graph = generate(law);
    ASSERT_EQ(graph.nodes(), law.nodes);
    ASSERT_EQ(graph.row_offsets.back(), law.edges);
    std::size_t longest = 0;
    for (const std::vector<Index>& row : to_adjacency_lists(graph)) {
      longest = std::max(longest, row.size());
      EXPECT_EQ(std::ranges::adjacent_find(row, std::greater_equal{}), row.end());
    }
    EXPECT_EQ(longest, law.longest_row);
    EXPECT_EQ(graph, generate(law));
  }
}

TEST(PowerLaw, IsSkewedInItsTransposeToo) {
  const Csr graph = generate({20000, 200000, 2000});
  std::vector<Index> outgoing(graph.nodes());
  for (const Index source : graph.sources) ++outgoing[source];
  std::ranges::sort(outgoing);
  EXPECT_GT(outgoing.back(), 1000);
  EXPECT_LT(outgoing[outgoing.size() / 2], 10);
}

TEST(PowerLaw, HasLocalityThatShufflingHides) {
  for (const std::string kind : {"-communities", "-band"}) {
    const std::string name = "powerlaw:20000:200000:30" + kind;
    const Csr ordered = generate(*parse_power_law(name));
    const Csr shuffled = generate(*parse_power_law(name + "-shuffled"));
    const auto describe = [](const Csr& graph) {
      std::vector<std::size_t> lengths;
      double near = 0;
      for (const std::vector<Index>& row : to_adjacency_lists(graph)) {
        EXPECT_EQ(std::ranges::adjacent_find(row, std::greater_equal{}), row.end());
        for (const Index source : row) near += std::abs(source - std::ssize(lengths)) <= 1250;
        lengths.push_back(row.size());
      }
      std::ranges::sort(lengths);
      return std::pair(lengths, near / 200'000);
    };
    EXPECT_EQ(describe(ordered).first, describe(generate({20000, 200000, 30})).first);
    EXPECT_EQ(describe(shuffled).first, describe(ordered).first);
    EXPECT_NEAR(describe(ordered).second, 0.9 + 0.1 * 0.125, 0.01);  // Some others are near too.
    EXPECT_LT(describe(shuffled).second, 0.15);
  }
  // Hubs outgrow their communities, and still repeat no source.
  for (const auto& row : to_adjacency_lists(generate({2000, 200000, 1900, Locality::communities})))
    EXPECT_EQ(std::ranges::adjacent_find(row, std::greater_equal{}), row.end());
  EXPECT_EQ(generate(*parse_power_law("powerlaw:7:49:7-communities")), generate({7, 49, 7}));
  EXPECT_FALSE(parse_power_law("my-communities"));
}

TEST(CacheModel, EvictsTheLeastRecentlyUsedAndCountsEveryByte) {
  const std::vector<Index> neighbours{0, 1, 0, 2, 0, 1, 0, 1};
  const std::vector<WorkItem> items{{0, 0, 6}, {1, 6, 8}};
  // Two sources fit. Node 0 stays as it is used again, until the first item's own bytes evict all.
  const Traffic tight = replay({200, 100, 176}, items, neighbours, 4);
  EXPECT_EQ(tight.hits, 2.0 / 8);
  EXPECT_EQ(tight.bytes, (6 * 100 + 2 * 176 + 8 * 4) / 8.0);
  EXPECT_EQ(tight.least_bytes, (3 * 100 + 2 * 176 + 8 * 4) / 8.0);
  const Traffic ample = replay({1000, 100, 176}, items, neighbours, 4);
  EXPECT_EQ(ample.hits, 5.0 / 8);
  EXPECT_EQ(ample.bytes, tight.least_bytes);
}

TEST(PowerLaw, CopiesStandSideBySide) {
  EXPECT_EQ(side_by_side({{0, 2, 3}, {0, 1, 0}}, 2), (Csr{{0, 2, 3, 5, 6}, {0, 1, 0, 2, 3, 2}}));
}

class Verification : public testing::Test {
 protected:
  void run() const {
    for (const Stage& stage : fused.stages) stage.action();
  }
  void verify() const {
    verify_output(workload, fused.arrays);
    verify_gradients(workload, fused.arrays);
  }

  Rig rig{{.device = Device::cpu}};
  Graph graph{rig, generate({300, 3000, 200})};
  Workload workload{rig, graph, {2, 8}};
  Contender fused = make_contender(Method::fused, workload, graph.plan, /*backward=*/true);
};

TEST_F(Verification, CatchesAnErrorInEachResult) {
  const auto features = [](const Buffer<std::byte>& array, const Sample& sample) {
    return reinterpret_cast<float*>(array.data()) + std::int64_t{sample.node} * 16;
  };
  const auto scores = [](const Buffer<float>& array, const Sample& sample) {
    return array.data() + std::int64_t{sample.node} * 2;
  };
  const Sample& target = workload.targets.front();
  const Sample& source = workload.sources.front();
  EXPECT_EQ(sources_of(graph.host, target.node).size(), 200);
  for (float* result :
       {features(fused.arrays.output, target), features(fused.arrays.grad_values, source),
        scores(fused.arrays.grad_target, target), scores(fused.arrays.grad_source, source)}) {
    for (const float error : {0.01F, NAN}) {
      run();
      EXPECT_NO_THROW(verify());
      *result += error;
      EXPECT_THROW(verify(), Error);
    }
  }
}

TEST_F(Verification, CatchesAWrongScoreInARowThatIsNotSampled) {
  Index node = 0;
  while (std::ranges::count(workload.sources, node, &Sample::node) > 0) ++node;
  run();
  fused.arrays.grad_source.data()[std::int64_t{node} * 2] += 0.1F;
  EXPECT_THROW(verify(), Error);
}

TEST_F(Verification, CatchesResultsThatAreLeftOver) {
  run();
  fused.arrays.poison_results(rig.engine());
  EXPECT_THROW(verify_output(workload, fused.arrays), Error);
  EXPECT_THROW(verify_gradients(workload, fused.arrays), Error);
}

TEST_F(Verification, AWrongResultIsNotTimed) {
  const Graph other(rig, generate({300, 3000, 100}));
  const Result result = run_case(
      rig, {}, {.prepare = [&] { return layer_trial(Method::fused, workload, other.plan, true); }});
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_TRUE(result.reason.starts_with("the output is off by")) << result.reason;
  EXPECT_FALSE(result.timing);
}

TEST(Measure, AFailureWhileTimingIsReported) {
  const Rig rig({.device = Device::cpu});
  const Result result =
      run_case(rig, {}, {.prepare = [] { return Trial{[] { throw Error("it broke"); }}; }});
  EXPECT_EQ(result.status, Status::failed);
  EXPECT_EQ(result.reason, "it broke");
}

TEST(Measure, GivesTheMedianAndHalfTheRange) {
  const Timing timing{{1, 2, 4, 7}};
  EXPECT_EQ(timing.median(), 3);
  EXPECT_EQ(timing.spread(), 1);
}

TEST(BestTable, PartsTheGraphsWhereTheWinnerChanges) {
  const std::vector<LaunchShape> shapes = candidate_shapes();
  const auto won_by = [&](Index edges, std::size_t winner) {
    Sweep sweep{edges, std::vector<double>(shapes.size(), 2)};
    sweep.seconds[winner] = 1;
    return sweep;
  };
  std::vector<Sweep> sweeps{won_by(40000, 40), won_by(10, 5), won_by(100, 5), won_by(1 << 30, 40)};
  const LaunchShapes best = best_table(sweeps);
  EXPECT_EQ(best.front().max_edges, 2000);
  EXPECT_EQ(best.front().chunk_edges, shapes[5].chunk_edges);
  EXPECT_EQ(best.back().block_threads, shapes[40].block_threads);
  EXPECT_DOUBLE_EQ(mean_seconds(sweeps, best), 1);
  EXPECT_DOUBLE_EQ(mean_seconds(sweeps, kLaunchShapes), 2);

  sweeps[0].seconds[40] = INFINITY;  // A shape that gave a wrong result there.
  EXPECT_TRUE(std::isfinite(mean_seconds(sweeps, best_table(sweeps))));
}

TEST(BestTable, IsPrintedAsAVariant) {
  const Rig rig({.device = Device::cpu});
  const Options options;
  testing::internal::CaptureStdout();
  Report(rig, options, 0).add_tuning({{{2000, 64, 16, 256}, {90000, 128, 32, 512}}}, 1.5);
  EXPECT_TRUE(testing::internal::GetCapturedStdout().ends_with(
      "1.50 times as fast as the built-in shapes: shapes=64:16:256/2000/128:32:512\n"));
}

}  // namespace
}  // namespace cugat::bench
