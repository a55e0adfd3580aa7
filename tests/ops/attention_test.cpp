// Every operation against the dense reference and against finite differences.
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "kernels/cuda/runtime/tuning.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"

namespace cugat::test {
namespace {

using Attention = DeviceTest;
CUGAT_ON_EACH_DEVICE(Attention);

TEST_P(Attention, AnyHeadsAndWidth) {
  const Edges graph = hub_edges({45}, 20, 70);
  const GraphPlan plan = plan_coo(backend(), graph);
  const std::pair<Index, Index> shapes[] = {{1, 1},   {1, 7},   {2, 1},   {3, 5},   {8, 8},
                                            {5, 4},   {3, 12},  {6, 16},  {3, 24},  {40, 1},
                                            {40, 3},  {40, 8},  {2, 33},  {1, 64},  {4, 64},
                                            {2, 130}, {3, 132}, {4, 256}, {1, 264}, {1, 1032}};
  for (const Precision precision : kPrecisions) {
    for (const auto& [heads, width] : shapes) {
      for (const bool edge_scores : {false, true}) {
        const Settings settings{
            .shape = {heads, width, precision}, .edge_scores = edge_scores, .dropout = 0.3F};
        expect_right(backend(), random_problem(graph, settings), plan);
      }
    }
  }
}

TEST_P(Attention, RandomGraphsAndSettings) {
  std::mt19937 random(7);
  const auto up_to = [&](Index most) { return static_cast<Index>(1 + random() % most); };
  for (unsigned trial = 0; trial < 60; ++trial) {
    const Index sources = 4 + up_to(60);
    const Index targets = trial % 3 == 0 ? sources : 4 + up_to(60);
    const Edges graph = random_edges(sources, targets, 100 + up_to(600), trial);
    const Settings settings{.shape = {up_to(9), up_to(10) * (trial % 5 < 2 ? 4 : 1)},
                            .edge_scores = up_to(2) == 1,
                            .dropout = static_cast<float>(up_to(4) - 1) / 5,
                            .seed = random(),
                            .site = trial};
    if (trial % 2 == 0) {
      expect_right(backend(), random_problem(graph, settings));
    } else {
      const Problem problem = random_problem(sorted_by_target(graph), settings);
      expect_right(backend(), problem, plan_csr(backend(), problem.graph));
    }
  }
}

TEST_P(Attention, AnySlope) {
  for (const float slope : {-2.0F, -0.3F, 0.0F, 0.01F, 3.0F}) {
    for (const bool edge_scores : {false, true}) {
      const Settings settings{
          .shape = {2, 8}, .edge_scores = edge_scores, .negative_slope = slope, .dropout = 0.5F};
      expect_right(backend(), random_problem(hub_edges({70}), settings));
    }
  }
}

TEST_P(Attention, SlopeAtZeroIsTheNegativeOneAsInPyTorch) {
  Problem problem = random_problem(random_edges(9, 9, 40), {.shape = {2, 4}});
  std::ranges::fill(problem.target, -1.0F);
  for (float& score : problem.source) score = std::round(score);
  expect_right(backend(), problem);
}

TEST_P(Attention, ScoresFarApart) {
  Problem problem =
      random_problem(hub_edges({70, 2500}), {.shape = {3, 4}, .negative_slope = 0.25F});
  for (float& score : problem.source) score = std::round(score) * 512 + std::round(score * 64) / 64;
  for (float& score : problem.target) score = std::round(score) * 512;
  expect_right(backend(), problem);
}

/// These are differences from a row's mean. Were that taken from the rounded output, they would
/// have 16-bit errors, and a row's would not cancel.
TEST_P(Attention, ScoreGradientsLoseNothingToA16BitOutput) {
  const Edges graph = hub_edges({45, 2100}, 20, 70);
  for (const Shape& shape : {Shape{2, 8, Precision::bf16}, Shape{3, 5, Precision::bf16},
                             Shape{2, 8, Precision::fp16}, Shape{1, 264, Precision::fp16}}) {
    const Problem problem = random_problem(graph, {.shape = shape, .edge_scores = true});
    const Results expected = reference(problem);
    for (const Kernels kernels : kBothKernels) {
      const Results results = Layer(backend(), problem).solve(kernels);
      for (const char* name : {"grad_source", "grad_edge"}) {
        EXPECT_LE(relative_error(results.at(name), expected.at(name)), tolerance(Precision::fp32))
            << name_of(kernels) << ", " << name << ": " << problem;
      }
    }
  }
}

TEST_P(Attention, EdgeScoreOfMinusInfinityRemovesTheEdge) {
  Problem problem = random_problem(hub_edges({70}, 8, 200), {.shape = {2, 4}, .edge_scores = true});
  for (std::size_t i = 0; i < problem.edge.size(); i += 3) {
    problem.edge[i] = -std::numeric_limits<float>::infinity();
  }
  for (const Kernels kernels : kBothKernels) {
    Results results = Layer(backend(), problem).solve(kernels);
    results.erase("logits");
    expect_near(results, reference(problem), Precision::fp32);
  }
}

TEST_P(Attention, NanReachesOnlyTheRowsThatReadIt) {
  Problem problem = random_problem({3, 3, {0, 1, 1, 2, 2}, {0, 0, 1, 1, 2}}, {});
  for (auto* input : {&problem.source, &problem.values}) {
    const float kept = std::exchange(input->front(), std::numeric_limits<float>::quiet_NaN());
    for (const Kernels kernels : kBothKernels) {
      const std::vector<double> output = Layer(backend(), problem).solve(kernels).at("output");
      EXPECT_TRUE(std::isnan(output[0])) << name_of(kernels);
      EXPECT_TRUE(std::isfinite(output[1] + output[2])) << name_of(kernels);
    }
    input->front() = kept;
  }
}

TEST_P(Attention, DropoutOfOneGivesZeros) {
  expect_right(backend(), random_problem(hub_edges({70}), {.shape = {2, 4}, .dropout = 1.0F}));
}

TEST_P(Attention, MisalignedArrays) {
  const Edges graph = hub_edges({45, 2100}, 20, 70);
  const GraphPlan plan = plan_coo(backend(), graph);
  for (const Precision precision : kPrecisions) {
    const Problem problem =
        random_problem(graph, {.shape = {2, 8, precision}, .edge_scores = true, .dropout = 0.3F});
    for (const char* array : {"", "values", "output", "grad_output", "grad_values"}) {
      SCOPED_TRACE(text("misaligned: ", array, '*'));
      expect_right(backend(), problem, plan, array);
    }
  }
}

TEST_P(Attention, HubsOnBothSidesOfEveryBoundary) {
  const LaunchShape& small = kLaunchShapes.front();
  const Edges graph = hub_edges(boundary_degrees(small.packed_edges, small.chunk_edges));
  ASSERT_LE(graph.size(), small.max_edges);
  const GraphPlan plan = plan_coo(backend(), graph);
  for (const Shape& shape : {Shape{1, 1}, Shape{8, 8}, Shape{3, 5}, Shape{1, 35},
                             Shape{33, 1, Precision::fp16}, Shape{2, 8, Precision::bf16}}) {
    const Settings settings{.shape = shape, .edge_scores = shape.heads != 8, .dropout = 0.3F};
    expect_right(backend(), random_problem(graph, settings), plan);
  }
}

TEST_P(Attention, HubsOnBothSidesOfEveryBoundaryOfLargeGraphs) {
  const LaunchShape& large = kLaunchShapes.back();
  const Edges graph = sorted_by_target(hub_edges(
      boundary_degrees(large.packed_edges, large.chunk_edges), 300, kLaunchShapes[0].max_edges));
  expect_right(backend(), random_problem(graph, {.shape = {2, 4}, .dropout = 0.3F}),
               plan_csr(backend(), graph));
}

TEST_P(Attention, NoEdgesOrNoNodes) {
  for (const Edges& graph : {Edges{3, 5}, Edges{0, 5}, Edges{3, 0}, Edges{0, 0}}) {
    for (const Shape& shape : {Shape{1, 1}, Shape{8, 8}, Shape{2, 8, Precision::bf16}}) {
      const Problem problem =
          random_problem(graph, {.shape = shape, .edge_scores = true, .dropout = 0.5F});
      expect_right(backend(), problem);
      expect_right(backend(), problem, plan_csr(backend(), graph));
    }
  }
}

TEST_P(Attention, ForwardWithoutSavingGivesTheSameOutput) {
  for (const Shape& shape : {Shape{3, 8}, Shape{2, 3}, Shape{2, 8, Precision::fp16}}) {
    const Problem problem = skewed_problem(shape);
    Layer layer(backend(), problem);
    AttentionForward forward = layer.attention_forward();
    forward.saved = nullptr;
    layer.run(forward);
    expect_near({{"output", layer.read("output")}}, reference(problem), shape.precision);
  }
}

TEST_P(Attention, BackwardCanRunTwice) {
  Layer layer(backend(), skewed_problem());
  const Results first = layer.solve(Kernels::fused);
  layer.run(layer.attention_backward());
  expect_same_bits(layer.results(Kernels::fused), first);
}

TEST_P(Attention, SoftmaxWorksInPlace) {
  Layer layer(backend(), skewed_problem({3, 1}));
  const Results apart = layer.solve(Kernels::staged);
  float* const logits = layer.floats("logits");
  float* const gradients = layer.floats("grad_weights");
  layer.run(SoftmaxForward{3, logits, logits});
  layer.run(SoftmaxBackward{3, logits, gradients, gradients});
  EXPECT_TRUE(same_bits(layer.read("logits"), apart.at("weights")));
  EXPECT_TRUE(same_bits(layer.read("grad_weights"), apart.at("grad_logits")));
}

TEST_P(Attention, AggregateWithWeightsThatHeadsShare) {
  const Problem problem = skewed_problem();
  const std::vector<float> shared(problem.edge.begin(),
                                  problem.edge.begin() + problem.graph.size());
  std::vector<double> repeated;
  for (const float weight : shared) repeated.insert(repeated.end(), problem.shape.heads, weight);
  const Results expected = reference_aggregate(problem, repeated);

  for (const bool weight_gradients : {false, true}) {
    Layer layer(backend(), problem);
    layer.write("weights", shared);
    AggregateBackward backward = layer.aggregate_backward();
    backward.forward.heads_share_weights = true;
    layer.run(backward.forward);
    backward.forward.output = nullptr;
    if (!weight_gradients) backward.grad_weights = nullptr;
    layer.run(backward);
    Results results{{"output", layer.read("output")}, {"grad_values", layer.read("grad_values")}};
    if (weight_gradients) results["grad_weights"] = layer.read("grad_weights");
    expect_near(results, expected, Precision::fp32);
  }
}

/// Central differences of the device's own output, by each element of the array `input`.
std::vector<double> finite_differences(Layer& layer, Kernels kernels, const std::string& input) {
  constexpr float kStep = 1.0F / 64;
  const std::vector<double> grad_output = layer.read("grad_output");
  const std::vector<double> original = layer.read(input);
  const auto loss = [&](std::size_t element, float step) {
    std::vector<float> moved(original.begin(), original.end());
    moved[element] += step;
    layer.write(input, moved);
    layer.enqueue(kernels);
    const std::vector<double> output = layer.read("output");
    return std::inner_product(output.begin(), output.end(), grad_output.begin(), 0.0);
  };
  std::vector<double> gradient(original.size());
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] = (loss(i, kStep) - loss(i, -kStep)) / (2 * kStep);
  }
  loss(0, 0);
  return gradient;
}

TEST_P(Attention, GradientsMatchFiniteDifferences) {
  for (const Shape& shape : {Shape{2, 4}, Shape{1, 3}}) {
    Problem problem = random_problem(random_edges(7, 5, 18),
                                     {.shape = shape, .edge_scores = true, .dropout = 0.3F});
    // Every sum of scores is an odd number of eighths, so no step crosses LeakyReLU's kink.
    for (auto* scores : {&problem.source, &problem.target, &problem.edge}) {
      for (float& score : *scores) score = (std::round(score * 4) + 0.5F) / 4;
    }
    Layer layer(backend(), problem);
    for (const Kernels kernels : kBothKernels) {
      const Results results = layer.solve(kernels);
      for (const std::string input : {"source", "target", "edge", "values"}) {
        EXPECT_LE(
            relative_error(results.at("grad_" + input), finite_differences(layer, kernels, input)),
            2e-4)
            << name_of(kernels) << ", " << input << ": " << problem;
      }
    }
  }
}

}  // namespace
}  // namespace cugat::test
