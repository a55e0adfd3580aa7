// What only the emulated device can show: other schedules, and counts of calls.
#include "tests/emulator/emulator.h"
#include "tests/ops/expect.h"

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

}  // namespace
}  // namespace cugat::test
