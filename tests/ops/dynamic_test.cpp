// GATv2 and dot-product attention against float64, finite differences and the cases users report.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "kernels/cuda/runtime/tuning.h"
#include "tests/ops/counting_memory.h"
#include "tests/ops/dynamic_layer.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"

namespace cugat::test {
namespace {

using ::testing::AnyOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using ::testing::ThrowsMessage;

class Dynamic : public DeviceTest {
 protected:
  void expect_right(const DynamicProblem& problem, const GraphPlan& plan,
                    const std::string& misaligned = "none") {
    SCOPED_TRACE(text(problem));
    expect_near(DynamicLayer(backend(), problem, plan, misaligned).solve(), reference(problem),
                problem.shape.precision);
  }

  /// With each scoring.
  void expect_right(const Edges& graph, DynamicSettings settings) {
    const GraphPlan plan = plan_coo(backend(), graph);
    for (const Scoring scoring : kScorings) {
      settings.scoring = scoring;
      expect_right(random_dynamic_problem(graph, settings), plan);
    }
  }

  /// Also expects every gradient to be finite.
  Results expect_output(const DynamicProblem& problem, const std::vector<double>& output,
                        double within = 0) {
    SCOPED_TRACE(text(problem));
    Results results = DynamicLayer(backend(), problem).solve();
    EXPECT_THAT(results.at("output"), Pointwise(DoubleNear(within), output));
    for (const auto& [name, numbers] : results) {
      EXPECT_TRUE(std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) << name;
    }
    return results;
  }
};
CUGAT_ON_EACH_DEVICE(Dynamic);

/// Sets the keys and the values to `x`, and the rest so that a key's logit is `gain` times itself,
/// after LeakyReLU in gatv2.
DynamicProblem with_sources(DynamicProblem problem, const std::vector<float>& x, float gain = 0) {
  const bool gatv2 = problem.scoring == Scoring::gatv2;
  problem.inputs["keys"] = x;
  if (!gatv2) problem.inputs["values"] = x;
  std::ranges::fill(problem.inputs["queries"], gatv2 ? 0 : gain);
  std::ranges::fill(problem.inputs["attention"], gain);
  std::ranges::fill(problem.inputs["grad_output"], 1.0F);
  return problem;
}

DynamicProblem unit_problem(Scoring scoring, const std::vector<float>& x,
                            const std::vector<Index>& from, const std::vector<Index>& to,
                            float gain = 0) {
  const auto nodes = static_cast<Index>(x.size());
  return with_sources(random_dynamic_problem({nodes, nodes, from, to}, {scoring}), x, gain);
}

TEST_P(Dynamic, AnyHeadsAndWidth) {
  const Edges graph = hub_edges({35}, 10, 30);
  const std::pair<Index, Index> shapes[] = {{1, 1},  {1, 7},  {2, 1},   {3, 5},  {8, 8},  {5, 4},
                                            {3, 12}, {6, 16}, {3, 24},  {40, 1}, {20, 8}, {2, 33},
                                            {3, 64}, {1, 70}, {2, 132}, {2, 264}};
  Index features = 0;
  for (const Precision precision : kPrecisions) {
    for (const auto& [heads, width] : shapes) {
      // 16 shapes and 3 counts: each shape gets each count in one of the precisions.
      expect_right(graph,
                   {.shape = {heads, width, precision}, .features = features, .dropout = 0.3F});
      features = (features + 1) % 3;
    }
  }
}

TEST_P(Dynamic, AnyNumberOfEdgeFeatures) {
  const Edges graph = hub_edges({70}, 10, 40);
  for (const Index features : {1, 5, 16, 17, 70}) {
    for (const Shape& shape : {Shape{4, 8}, Shape{2, 3}, Shape{1, 40}}) {
      expect_right(graph, {.shape = shape, .features = features, .dropout = 0.3F});
    }
  }
}

TEST_P(Dynamic, RandomGraphsAndSettings) {
  std::mt19937 random(7);
  const auto up_to = [&](Index most) { return static_cast<Index>(1 + random() % most); };
  for (unsigned trial = 0; trial < 30; ++trial) {
    const Index sources = 4 + up_to(60);
    const Index targets = trial % 3 == 0 ? sources : 4 + up_to(60);
    const Edges graph = sorted_by_target(random_edges(sources, targets, 100 + up_to(500), trial));
    const DynamicSettings settings{.scoring = kScorings[up_to(2) - 1],
                                   .shape = {up_to(6), up_to(8) * (trial % 5 < 2 ? 4 : 1)},
                                   .features = up_to(4) - 1,
                                   .negative_slope = static_cast<float>(up_to(9) - 4) / 4,
                                   .dropout = static_cast<float>(up_to(4) - 1) / 5,
                                   .seed = random()};
    expect_right(random_dynamic_problem(graph, settings), plan_csr(backend(), graph));
  }
}

TEST_P(Dynamic, HubsOnBothSidesOfEveryBoundary) {
  const LaunchShape& small = kLaunchShapes.front();
  const Edges graph =
      hub_edges({small.packed_edges, small.packed_edges + 1, 63, 64, 65, 128, small.chunk_edges,
                 small.chunk_edges + 1, 2 * small.chunk_edges + 1});
  expect_right(graph, {.shape = {2, 8}, .features = 2, .dropout = 0.3F});
  expect_right(graph, {.shape = {3, 1}, .features = 1});
  expect_right(graph, {.shape = {2, 8, Precision::bf16}, .dropout = 0.3F});
  expect_right(hub_edges({small.chunk_edges + 1}), {.shape = {1, 35}, .features = 1});
}

/// As for GAT's scores. These two gradients are stored in fp32, so they show the logits' own.
TEST_P(Dynamic, LogitGradientsLoseNothingToA16BitOutput) {
  for (const Scoring scoring : kScorings) {
    for (const Precision precision : {Precision::bf16, Precision::fp16}) {
      const DynamicProblem problem =
          random_dynamic_problem(hub_edges({45}, 20, 70), {scoring, {2, 8, precision}, 2});
      const Results results = DynamicLayer(backend(), problem).solve();
      const Results expected = reference(problem);
      for (const char* name : {"grad_features", "grad_projection"}) {
        EXPECT_LE(relative_error(results.at(name), expected.at(name)), tolerance(Precision::fp32))
            << name << ": " << problem;
      }
    }
  }
}

TEST_P(Dynamic, MisalignedArrays) {
  const Edges graph = hub_edges({45}, 20, 70);
  const GraphPlan plan = plan_coo(backend(), graph);
  for (const Scoring scoring : kScorings) {
    for (const Precision precision : {Precision::fp32, Precision::bf16}) {
      const DynamicProblem problem = random_dynamic_problem(graph, {scoring, {2, 8, precision}, 2});
      for (const char* array : {"queries", "keys", "values", "attention", "features", "projection",
                                "output", "grad_output", "grad_queries", "grad_keys", "grad_values",
                                "grad_attention", "grad_projection", "unrounded_output"}) {
        SCOPED_TRACE(text("misaligned: ", array));
        expect_right(problem, plan, array);
      }
    }
  }
}

TEST_P(Dynamic, NoEdgesOrNoNodes) {
  for (const Edges& graph : {Edges{3, 5}, Edges{0, 5}, Edges{3, 0}, Edges{0, 0}}) {
    for (const Shape& shape : {Shape{1, 1}, Shape{8, 8}, Shape{2, 8, Precision::bf16}}) {
      expect_right(graph, {.shape = shape, .features = 2, .dropout = 0.5F});
    }
  }
}

TEST_P(Dynamic, OptionalResultsChangeNoOther) {
  for (const Scoring scoring : kScorings) {
    const DynamicProblem problem = random_dynamic_problem(hub_edges({70}), {scoring, {3, 8}, 2});
    Results all = DynamicLayer(backend(), problem).solve();
    DynamicLayer layer(backend(), problem);
    DynamicAttentionBackward backward = layer.backward();
    backward.forward.weights = nullptr;
    backward.grad_edge_features.values = nullptr;
    DynamicAttentionForward inference = backward.forward;
    inference.saved = nullptr;
    layer.run(inference);
    EXPECT_TRUE(same_bits(layer.read("output"), all.at("output")));
    layer.run(backward.forward);
    layer.run(backward);
    layer.run(backward);
    all.erase("weights");
    all.erase("grad_features");
    expect_same_bits(layer.results(), all);
  }
}

TEST_P(Dynamic, GradientsMatchFiniteDifferences) {
  constexpr float kStep = 1.0F / 128;
  for (const Scoring scoring : kScorings) {
    DynamicProblem problem = random_dynamic_problem(
        random_edges(5, 4, 12),
        {.scoring = scoring, .shape = {2, 2}, .features = 2, .dropout = 0.3F});
    // LeakyReLU's arguments become odd numbers of eighths, so no step crosses its kink.
    for (const char* name : {"queries", "keys", "features", "projection"}) {
      for (float& number : problem.inputs[name]) number = std::round(number * 2) / 2;
    }
    for (float& query : problem.inputs["queries"]) query += 0.125F;
    DynamicLayer layer(backend(), problem);
    const Results results = layer.solve();
    const std::vector<float>& grad_output = problem.inputs.at("grad_output");
    for (const auto& [name, input] : problem.inputs) {
      if (name == "grad_output") continue;
      const auto loss = [&, &name = name, &input = input](std::size_t element, float step) {
        std::vector<float> moved = input;
        moved[element] += step;
        layer.write(name, moved);
        layer.run(layer.forward());
        layer.write(name, input);
        const std::vector<double> output = layer.read("output");
        return std::inner_product(output.begin(), output.end(), grad_output.begin(), 0.0);
      };
      std::vector<double> differences(input.size());
      for (std::size_t i = 0; i < input.size(); ++i) {
        differences[i] = (loss(i, kStep) - loss(i, -kStep)) / (2 * kStep);
      }
      EXPECT_LE(relative_error(results.at("grad_" + name), differences), 2e-4)
          << name << ": " << problem;
    }
  }
}

TEST_P(Dynamic, ExpNeitherOverflowsNorUnderflows) {
  for (const Scoring scoring : kScorings) {
    const float gap = scoring == Scoring::gatv2 ? 5 : 1;  // LeakyReLU divides it by 5.
    for (const Results& results :
         {expect_output(unit_problem(scoring, {1000, 999, 0}, {0, 1}, {2, 2}, 1), {0, 0, 999.7311},
                        2e-4),
          expect_output(unit_problem(scoring, {-5000, -5000 - gap, 0}, {0, 1}, {2, 2}, 1),
                        {0, 0, -5000 - 0.26894 * gap}, 1e-3)}) {
      EXPECT_THAT(results.at("weights"), Pointwise(DoubleNear(1e-4), {0.7311, 0.2689}));
    }
  }
}

// With logits near 1e9, one rounding that differs between the passes would turn a weight of 1 to 0.
TEST_P(Dynamic, BackwardRecomputesTheVeryLogits) {
  const Edges graph = random_edges(6, 6, 20);
  for (const Scoring scoring : kScorings) {
    for (const Shape& shape : {Shape{8, 8}, Shape{3, 5}, Shape{1, 24}, Shape{1, 136}}) {
      DynamicProblem problem = random_dynamic_problem(graph, {scoring, shape, 2});
      for (const char* name : {"queries", "features"}) {
        for (float& number : problem.inputs[name]) number *= 31415.9F;
      }
      for (float& number : problem.inputs["attention"]) number *= 27182.8F;
      // With keys of zero, gatv2's gradient of the keys is that of the values alone.
      std::ranges::fill(problem.inputs["keys"], 0.0F);
      const char* name = scoring == Scoring::dot ? "grad_values" : "grad_keys";
      EXPECT_LE(relative_error(DynamicLayer(backend(), problem).solve().at(name),
                               reference(problem).at(name)),
                1e-5)
          << problem;
    }
  }
}

TEST_P(Dynamic, MessagesRunFromSourceToTargetAndDuplicatesCount) {
  for (const Scoring scoring : kScorings) {
    expect_output(unit_problem(scoring, {1, 2, 4}, {0, 0, 1}, {1, 2, 2}), {0, 1, 1.5});
    expect_output(unit_problem(scoring, {3, 6, 0}, {0, 0, 1}, {2, 2, 2}), {0, 0, 4}, 1e-6);
  }
}

TEST_P(Dynamic, NanReachesOnlyTheRowsThatReadIt) {
  for (const Scoring scoring : kScorings) {
    for (const char* input : {"queries", "keys", "features"}) {
      DynamicProblem problem =
          random_dynamic_problem({3, 3, {0, 1, 1, 2, 2}, {0, 0, 1, 1, 2}}, {scoring, {}, 1});
      problem.inputs[input].front() = NAN;
      const Results results = DynamicLayer(backend(), problem).solve();
      for (const char* name : {"output", "grad_queries"}) {
        EXPECT_TRUE(std::isnan(results.at(name)[0])) << input << ", " << name << ": " << problem;
        EXPECT_TRUE(std::isfinite(results.at(name)[1] + results.at(name)[2]))
            << input << ": " << problem;
      }
    }
  }
}

TEST_P(Dynamic, SixteenBitSumsDoNotStallOnAHub) {
  for (const Scoring scoring : kScorings) {
    for (const Shape& shape : {Shape{1, 8, Precision::bf16}, Shape{1, 1, Precision::fp16}}) {
      const DynamicProblem problem = random_dynamic_problem(star_edges(20000), {scoring, shape});
      expect_output(with_sources(problem, std::vector(std::size_t{20000} * shape.width, 1.0F)),
                    std::vector(shape.width, 1.0));
    }
  }
}

TEST_P(Dynamic, DropoutScalesAndTheBackwardPassSeesTheSameMask) {
  constexpr Index kHeads = 64;
  for (const Scoring scoring : kScorings) {
    DynamicProblem problem =
        with_sources(random_dynamic_problem({1, 1, {0}, {0}}, {scoring, {kHeads, 1}}),
                     std::vector(kHeads, 1.0F));
    expect_output(problem, std::vector(kHeads, 1.0));
    problem.dropout = 1.0F;
    expect_output(problem, std::vector(kHeads, 0.0));

    problem.dropout = 0.5F;
    DynamicLayer layer(backend(), problem);
    const Results results = layer.solve();
    const std::vector<double>& output = results.at("output");
    EXPECT_THAT(output, Each(AnyOf(0, 2)));
    EXPECT_NEAR(std::ranges::count(output, 0), kHeads * 0.5, 16);
    EXPECT_EQ(results.at(scoring == Scoring::dot ? "grad_values" : "grad_keys"), output);
    layer.set_seed(problem.seed + 1);
    EXPECT_NE(layer.solve().at("output"), output);
  }
}

TEST_P(Dynamic, SameSeedSameBitsOnAnyThreadsOrSchedule) {
  // The emulated device is too slow for the full size.
  const Edges graph = emulated() ? hub_edges({500, 5000}, 2000, 6000)
                                 : hub_edges({500, 5000, 30000}, 100000, 300000);
  for (const Scoring scoring : kScorings) {
    const DynamicProblem problem = random_dynamic_problem(
        graph, {.scoring = scoring, .shape = {2, 4}, .features = 2, .dropout = 0.6F});
    const Results first = DynamicLayer(backend(), problem).solve();
    for (const int variant : {1, 3}) {
      const std::shared_ptr<void> schedule = other_schedule(variant);
      const auto other = on_cpu() ? cpu_backend({.threads = variant}) : make_backend();
      expect_same_bits(DynamicLayer(*other, problem).solve(), first);
    }
  }
}

TEST_P(Dynamic, ManyEdgesWithFeaturesStayUnderAGigabyte) {
  constexpr std::size_t kNodes = 10000, kEdges = 5'000'000, kFeatures = 4;
  const Shape shape{8, 64};
  const auto memory = std::make_shared<CountingMemory>(backend());
  const std::unique_ptr<Backend> counted = make_backend(memory);
  const GraphPlan plan = plan_coo(*counted, random_edges(kNodes, kNodes, kEdges));
  // Operations allocate nothing. Queries, keys, values, output and features each have a gradient.
  const std::size_t floats =
      2 * (4 * kNodes * shape.heads * (shape.width + 1) + kEdges * kFeatures);
  EXPECT_LT(memory->peak_bytes() + floats * sizeof(float) +
                counted->workspace_bytes(plan, shape, kFeatures),
            1'000'000'000);
}

TEST_P(Dynamic, BadArgumentsAreNamed) {
  DynamicLayer layer(backend(),
                     random_dynamic_problem(random_edges(5, 5, 9), {Scoring::gatv2, {2, 4}, 1}));
  const auto expect_refusal = [&](const char* message, const auto& spoil) {
    DynamicAttentionBackward backward = layer.backward();
    spoil(backward);
    EXPECT_THAT([&] { layer.run(backward); }, ThrowsMessage<Error>(HasSubstr(message)));
  };
  expect_refusal("attention is null", [](auto& op) { op.forward.attention = nullptr; });
  expect_refusal("values is null", [](auto& op) { op.forward.scoring = Scoring::dot; });
  expect_refusal("unrounded_output is null",
                 [](auto& op) { op.forward.shape.precision = Precision::bf16; });
  expect_refusal("saved is null", [](auto& op) { op.forward.saved = nullptr; });
  expect_refusal("must be finite", [](auto& op) { op.forward.negative_slope = NAN; });
  expect_refusal("0 to 4096 features, not -1",
                 [](auto& op) { op.forward.edge_features.count = -1; });
  expect_refusal("weight is null", [](auto& op) { op.grad_edge_features.weight = nullptr; });
  expect_refusal("the workspace has", [](auto& op) { op.forward.edge_features.count = 4096; });
  expect_refusal("heads x width", [](auto& op) { op.forward.shape.width = 0; });
}

}  // namespace
}  // namespace cugat::test
