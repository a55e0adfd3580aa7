// What only the emulated device can show: other schedules, counts of calls, and poorer GPUs.
#include <future>

#include "cugat/trainer.h"
#include "kernels/base/runtime/engine.h"
#include "tests/emulator/emulator.h"
#include "tests/ops/expect.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

using emulator::Schedule;

TEST(Emulated, ScheduleChangesNoBit) {
  for (const Shape& shape : {Shape{3, 8}, Shape{2, 35}, Shape{2, 8, Precision::bf16}}) {
    const Problem problem = skewed_problem(shape);
    for (const Kernels kernels : kBothKernels) {
      const auto solve = [&](const emulator::Settings& settings) {
        const emulator::ScopedSettings scope(settings);
        return Layer(*cuda_backend(), problem).solve(kernels);
      };
      const Results forward = solve({.schedule = Schedule::forward});
      expect_near(forward, reference(problem), shape.precision);
      expect_same_bits(solve({.schedule = Schedule::reversed}), forward);
      expect_same_bits(solve({.schedule = Schedule::random, .seed = 2}), forward);
    }
  }
}

TEST(Emulated, OperationsOnlyLaunchKernels) {
  const std::unique_ptr<Backend> backend = cuda_backend();
  const auto launches = [&](const Problem& problem, Kernels kernels) {
    Layer layer(*backend, problem);
    const emulator::Counters before = emulator::counters();
    layer.enqueue(kernels);
    const emulator::Counters after = emulator::counters();
    EXPECT_EQ(after.allocations, before.allocations);
    EXPECT_EQ(after.copies, before.copies);
    EXPECT_EQ(after.memsets, before.memsets);
    EXPECT_EQ(after.synchronizations, before.synchronizations);
    return after.launches - before.launches;
  };
  const Problem plain = random_problem(hub_edges({300}), {.shape = {8, 8}});
  EXPECT_EQ(launches(plain, Kernels::fused), 3);
  EXPECT_EQ(launches(plain, Kernels::staged), 9);
  // Merging split rows adds a launch to each reduction.
  EXPECT_EQ(launches(skewed_problem(), Kernels::fused), 5);
  EXPECT_EQ(launches(skewed_problem(), Kernels::staged), 15);
}

/// The two-hop neighbourhood of 100 nodes, which takes about 40,000 intermediate products. The
/// last nodes have no edges.
Csr two_hops(Engine& engine) {
  const Edges edges = random_edges(95, 95, 2200);
  const Adjacency one = engine.build_graph({100, edges.from, edges.to}, false, /*loops=*/false);
  const Adjacency two = engine.multiply_patterns(one, one);
  return {engine.download(two.row_offsets.data(), two.row_offsets.size()),
          engine.download(two.neighbours.data(), two.neighbours.size())};
}

TEST(Emulated, HopsAreSlicedToFitSpgemmAndTheMemory) {
  const Csr expected = two_hops(*cpu_engine({}));
  for (const emulator::Settings& settings : {emulator::Settings{.max_spgemm_products = 30000},
                                             emulator::Settings{.max_spgemm_products = 3000},
                                             emulator::Settings{.total_memory = 200'000}}) {
    const emulator::ScopedSettings scope(settings);
    EXPECT_EQ(two_hops(*cuda_engine({})), expected);
  }
  const emulator::ScopedSettings scope({.max_spgemm_products = 100});  // Less than one row's.
  EXPECT_ERROR(two_hops(*cuda_engine({})), "insufficient resources");
  EXPECT_EQ(emulator::take_fault(), "");
}

Dataset four_nodes() {
  return {.edges = {4, {0, 1}, {2, 3}},
          .features = {2, {1, 0, 0, 1, 2, 0, 0, 2}},
          .class_names = {"a", "b"},
          .labels = {0, 1, 0, 1},
          .split = {Split::train, Split::train, Split::validation, Split::test}};
}

TEST(Emulated, AGpuWithoutAKernelImageFallsBackWithTheReason) {
  const emulator::ScopedSettings scope({.has_kernel_image = false});
  const std::string reason =
      "no usable GPU: this build has no kernels for the emulated device; build it with "
      "CUDAARCHS=90";
  const TrainResult result = train(four_nodes(), {.recipe = {.epochs = 1}});
  for (const DeviceInfo& device : {result.device, predict(result.model, four_nodes()).device}) {
    EXPECT_EQ(device.kind, "cpu");
    EXPECT_EQ(device.fallback_reason, reason);
  }
  EXPECT_ERROR(train(four_nodes(), {.execution = {.device = Device::cuda}}), reason);
  EXPECT_NO_THROW(cuda_backend());  // It is made for each call from Python, so it launches nothing.
}

TEST(Emulated, TwoThreadsTrainAtOnce) {
  const auto history = [] {
    const TrainOptions options{.recipe = {.hidden = {2}, .heads = {1, 1}, .epochs = 1},
                               .execution = {Device::cuda, Projection::cublas}};
    return train(four_nodes(), options).runs.at(0).history;
  };
  const auto repeat = [&, alone = history()] {
    for (int time = 0; time < 10; ++time) EXPECT_EQ(history(), alone);
  };
  std::future<void> other = std::async(std::launch::async, repeat);
  repeat();
  other.get();
  EXPECT_EQ(emulator::take_fault(), "");
}

}  // namespace
}  // namespace cugat::test
