// Faults that users report in other GAT implementations. The values are PyTorch Geometric's.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/graph/plan.h"
#include "kernels/base/runtime/engine.h"
#include "tests/ops/counting_memory.h"
#include "tests/ops/dynamic_layer.h"
#include "tests/ops/expect.h"
#include "tests/support/device_test.h"

namespace cugat::test {
namespace {

using ::testing::AnyOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::Pointwise;

/// One head of width one whose values are `x`, and whose source scores are `attention * x`.
Problem unit_layer(const std::vector<float>& x, const std::vector<Index>& from,
                   const std::vector<Index>& to, float attention = 0) {
  const auto nodes = static_cast<Index>(x.size());
  Problem problem{{}, {nodes, nodes, from, to}, x, std::vector<float>(nodes), {}, x};
  for (float& score : problem.source) score *= attention;
  problem.grad_output.assign(nodes, 1);
  return problem;
}

class UserCases : public DeviceTest {
 protected:
  /// Also expects every gradient to be finite.
  void expect_output(const Problem& problem, const std::vector<double>& output, double within = 0) {
    for (const Kernels kernels : kBothKernels) {
      const Results results = Layer(backend(), problem).solve(kernels);
      EXPECT_THAT(results.at("output"), Pointwise(DoubleNear(within), output)) << name_of(kernels);
      for (const auto& [name, numbers] : results) {
        EXPECT_TRUE(std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); }))
            << name_of(kernels) << ": " << name;
      }
    }
  }
};
CUGAT_ON_EACH_DEVICE(UserCases);

TEST_P(UserCases, ExpNeitherOverflowsNorUnderflows) {
  const Problem high = unit_layer({1000, 999, 0}, {0, 1}, {2, 2}, 1);
  const Problem low = unit_layer({-5000, -5005, 0}, {0, 1}, {2, 2}, 1);
  expect_output(high, {0, 0, 999.7311}, 2e-4);
  expect_output(low, {0, 0, -5001.345}, 1e-3);
  for (const Problem& problem : {high, low}) {
    EXPECT_THAT(Layer(backend(), problem).solve(Kernels::staged).at("weights"),
                Pointwise(DoubleNear(1e-4), {0.7311, 0.2689}));
  }
}

TEST_P(UserCases, MessagesRunFromSourceToTarget) {
  expect_output(unit_layer({1, 2, 4}, {0, 0, 1}, {1, 2, 2}), {0, 1, 1.5});
}

TEST_P(UserCases, NoEdgesAndNoNodes) {
  expect_output(unit_layer({1, 2}, {}, {}), {0, 0});
  expect_output(unit_layer({1, 2}, {0, 1}, {0, 1}), {1, 2});
  expect_output(unit_layer({}, {}, {}), {});
}

TEST_P(UserCases, DuplicateEdgesAreKept) {
  expect_output(unit_layer({3, 6, 0}, {0, 0, 1}, {2, 2, 2}), {0, 0, 4}, 1e-6);
}

TEST_P(UserCases, SixteenBitSumsDoNotStallOnAHub) {
  for (const Precision precision : {Precision::bf16, Precision::fp16}) {
    for (const Index width : {1, 8}) {
      Problem problem = random_problem(star_edges(20000), {.shape = {1, width, precision}});
      std::ranges::fill(problem.source, 0.0F);
      std::ranges::fill(problem.values, 1.0F);
      expect_output(problem, std::vector(width, 1.0));
    }
  }
}

TEST_P(UserCases, DropoutScalesAndTheBackwardPassSeesTheSameMask) {
  constexpr Index kHeads = 64;
  Problem problem = random_problem({1, 1, {0}, {0}}, {.shape = {kHeads, 1}});
  problem.values.assign(kHeads, 1);
  problem.grad_output.assign(kHeads, 1);
  expect_output(problem, std::vector(kHeads, 1.0));

  problem.dropout = 0.5F;
  for (const Kernels kernels : kBothKernels) {
    Layer layer(backend(), problem);
    const Results results = layer.solve(kernels);
    const std::vector<double>& output = results.at("output");
    EXPECT_THAT(output, Each(AnyOf(0, 2)));
    EXPECT_NEAR(std::ranges::count(output, 0), kHeads * 0.5, 16);
    EXPECT_EQ(results.at("grad_values"), output);
    layer.set_seed(problem.seed + 1);
    EXPECT_NE(layer.solve(kernels).at("output"), output);
  }
}

TEST_P(UserCases, SameSeedSameBits) {
  const Problem problem = random_problem(hub_edges({500, 5000, 30000}, 100000, 300000),
                                         {.shape = {2, 4}, .dropout = 0.6F});
  for (const Kernels kernels : kBothKernels) {
    expect_same_bits(Layer(backend(), problem).solve(kernels),
                     Layer(*make_backend(), problem).solve(kernels));
  }
}

TEST_P(UserCases, SmallModelOnManyEdgesStaysUnderAGigabyte) {
  constexpr Index kNodes = 10000;
  const Shape shape{8, 64};
  const auto memory = std::make_shared<CountingMemory>(backend());
  const std::unique_ptr<Backend> counted = make_backend(memory);
  const GraphPlan plan = plan_coo(*counted, random_edges(kNodes, kNodes, 5'000'000));
  // Operations allocate nothing, so this is all that a forward and a backward pass can use.
  const std::size_t arrays =
      std::size_t{4} * kNodes * shape.heads * (shape.width + 1) * sizeof(float);
  EXPECT_LT(memory->peak_bytes() + arrays + counted->workspace_bytes(plan, shape) +
                counted->saved_bytes(kNodes, shape),
            1'000'000'000);
}

/// Arrays of more than 2^31 floats, of which a test uses only the end. Except on a GPU, the rest is
/// never more than address space.
class VastArrays : public DeviceTest {
 protected:
  static constexpr std::size_t kSkipped = std::size_t{1} << 31;

  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure() || !takes_memory()) return;
    // Each test holds two such arrays, and less than 1 GiB besides.
    const std::size_t needed = 2 * kSkipped * sizeof(float) + (std::size_t{1} << 30);
    if (const std::size_t free = cuda_engine({})->free_bytes(); free < needed) {
      // scripts/gpu-check knows this skip by its first words.
      GTEST_SKIP() << "too little device memory: it needs " << needed << " bytes, and " << free
                   << " are free";
    }
  }

  /// An emulated device that was given a size stands for a GPU of that size.
  bool takes_memory() const {
    return on_gpu() || (emulated() && std::getenv("CUGAT_EMULATED_MEMORY") != nullptr);
  }

  /// `tail` starts at element kSkipped of the result.
  float* vast(const std::vector<float>& tail) {
    const std::size_t bytes = (kSkipped + tail.size()) * sizeof(float);
    float* array = nullptr;
    if (takes_memory()) {
      const auto buffer =
          std::make_shared<Buffer<float>>(backend().allocate<float>(kSkipped + tail.size()));
      array = buffer->data();
      owners_.push_back(buffer);
    } else {
      void* const mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (mapping == MAP_FAILED) fail("cannot map ", bytes, " bytes");
      array = static_cast<float*>(mapping);
      owners_.emplace_back(mapping, [bytes](void* start) { munmap(start, bytes); });
    }
    backend().copy_to_device(array + kSkipped, tail.data(), tail.size() * sizeof(float));
    return array;
  }

  /// A copy of `indices` in device memory, each raised by `shift`.
  const Index* shifted(const Index* indices, Index count, Index shift) {
    std::vector<Index> host = backend().download(indices, count);
    for (Index& index : host) index += shift;
    const auto buffer = std::make_shared<Buffer<Index>>(backend().upload(host));
    owners_.push_back(buffer);
    return buffer->data();
  }

  void expect_array(const Arrays& layer, const std::string& name, const Results& expected) {
    expect_near({{name, layer.read(name)}}, expected, Precision::fp32);
  }

 private:
  std::vector<std::shared_ptr<void>> owners_{share_host_memory()};
};
CUGAT_ON_EACH_DEVICE(VastArrays);

TEST_P(VastArrays, GathersReachNodesPast2To31Elements) {
  const Problem problem = random_problem(random_edges(5, 4, 12), {.shape = {2, 2048}});
  const Results expected = reference(problem);
  const auto skipped_rows = static_cast<Index>(kSkipped / 4096);

  Edges far_sources = problem.graph;
  far_sources.sources += skipped_rows;
  for (Index& source : far_sources.from) source += skipped_rows;
  std::vector<float> scores(std::size_t{2} * skipped_rows);
  scores.insert(scores.end(), problem.source.begin(), problem.source.end());
  const Buffer<float> source_scores = backend().upload(scores);
  Layer layer(backend(), problem, plan_coo(backend(), far_sources));
  AttentionForward forward = layer.attention_forward();
  forward.scores.source = source_scores.data();
  forward.values = vast(problem.values);
  layer.run(forward);
  expect_array(layer, "output", expected);

  Edges far_targets = problem.graph;
  far_targets.targets += skipped_rows;
  for (Index& target : far_targets.to) target += skipped_rows;
  Layer transposed(backend(), problem, plan_coo(backend(), far_targets));
  transposed.write("weights", {expected.at("weights").begin(), expected.at("weights").end()});
  AggregateBackward backward = transposed.aggregate_backward();
  backward.grad_output = vast(problem.grad_output);
  transposed.run(backward);
  expect_array(transposed, "grad_values", expected);
  expect_array(transposed, "grad_weights", expected);
}

// Renumbering a small plan's edges gives the offsets of a vast graph without its work.
TEST_P(VastArrays, OperationsReachEdgesPast2To31Elements) {
  constexpr Index kHeads = 8;
  const Problem problem =
      random_problem(hub_edges({70}), {.shape = {kHeads, 4}, .edge_scores = true});
  const Results expected = reference(problem);
  GraphPlan::Data data = plan_coo(backend(), problem.graph).data();
  for (Rows* rows : {&data.view.incoming, &data.view.outgoing}) {
    rows->edge_ids = shifted(rows->edge_ids, data.view.edges, kSkipped / kHeads);
  }
  Layer layer(backend(), problem, GraphPlan(std::make_shared<GraphPlan::Data>(data)));

  float* const first = vast(problem.edge);
  float* const second = vast(problem.edge);
  const auto expect_edges = [&](const float* array, const std::string& name) {
    EXPECT_LE(relative_error(backend().download(array + kSkipped, problem.edge.size()),
                             expected.at(name)),
              tolerance(Precision::fp32))
        << name;
  };
  AttentionBackward fused = layer.attention_backward();
  fused.forward.scores.edge = first;
  fused.grad_scores.edge = second;
  layer.run(fused.forward);
  layer.run(fused);
  expect_array(layer, "output", expected);
  expect_edges(second, "grad_edge");

  AggregateBackward aggregate = layer.aggregate_backward();
  aggregate.forward.weights = second;
  aggregate.grad_weights = first;
  layer.run(EdgeLogitsForward{kHeads, fused.forward.scores, second});
  layer.run(SoftmaxForward{kHeads, second, second});
  layer.run(aggregate);
  layer.run(SoftmaxBackward{kHeads, second, first, first});
  expect_edges(first, "grad_logits");
}

TEST_P(VastArrays, DynamicAttentionReachesNodesPast2To31Elements) {
  const DynamicProblem problem =
      random_dynamic_problem(random_edges(5, 4, 12), {Scoring::dot, {32, 128}});
  Edges far_sources = problem.graph;
  const auto skipped_rows = static_cast<Index>(kSkipped / 4096);
  far_sources.sources += skipped_rows;
  for (Index& source : far_sources.from) source += skipped_rows;
  DynamicLayer layer(backend(), problem, plan_coo(backend(), far_sources));
  DynamicAttentionForward forward = layer.forward();
  forward.keys = vast(problem.inputs.at("keys"));
  forward.values = vast(problem.inputs.at("values"));
  layer.run(forward);
  expect_array(layer, "output", reference(problem));
}

TEST_P(VastArrays, DynamicAttentionReachesEdgeFeaturesPast2To31Elements) {
  constexpr Index kFeatures = 8;
  const DynamicProblem problem =
      random_dynamic_problem(hub_edges({70}), {Scoring::gatv2, {2, 4}, kFeatures});
  const Results expected = reference(problem);
  GraphPlan::Data data = plan_coo(backend(), problem.graph).data();
  for (Rows* rows : {&data.view.incoming, &data.view.outgoing}) {
    rows->edge_ids = shifted(rows->edge_ids, data.view.edges, kSkipped / kFeatures);
  }
  DynamicLayer layer(backend(), problem, GraphPlan(std::make_shared<GraphPlan::Data>(data)));
  const std::vector<float>& features = problem.inputs.at("features");
  float* const values = vast(features);
  backend().copy_to_device(values, features.data(), kFeatures * sizeof(float));  // Edge 0 is read.
  DynamicAttentionBackward backward = layer.backward();
  backward.forward.weights = nullptr;
  backward.forward.edge_features.values = values;
  float* const gradient = backward.grad_edge_features.values = vast(features);
  layer.run(backward.forward);
  layer.run(backward);
  for (const char* name : {"output", "grad_keys", "grad_projection"})
    expect_array(layer, name, expected);
  EXPECT_LE(relative_error(backend().download(gradient + kSkipped, features.size()),
                           expected.at("grad_features")),
            tolerance(Precision::fp32));
}

}  // namespace
}  // namespace cugat::test
