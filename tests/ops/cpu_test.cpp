// What needs no GPU, real or emulated: the CPU's threads, and the statistics of dropout.
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <thread>
#include "kernels/cpu/runtime/team.h"

#include "kernels/base/runtime/dropout.h"
#include "tests/ops/expect.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

TEST(Cpu, ThreadCountChangesNoBit) {
  const Problem problem = random_problem(hub_edges({500, 30000}, 3000, 40000),
                                         {.shape = {3, 8}, .edge_scores = true, .dropout = 0.5F});
  for (const Kernels kernels : kBothKernels) {
    const Results alone = Layer(*cpu_backend({.threads = 1}), problem).solve(kernels);
    for (const int threads : {2, 3, 8}) {
      SCOPED_TRACE(text(name_of(kernels), " on ", threads, " threads"));
      expect_same_bits(Layer(*cpu_backend({.threads = threads}), problem).solve(kernels), alone);
    }
  }
}

TEST(Cpu, TheEnvironmentNamesTheInstructionSet) {
  const char* const given = std::getenv("CUGAT_CPU_ISA");
  const std::string original = given != nullptr ? given : "";
  setenv("CUGAT_CPU_ISA", "baseline", 1);
  EXPECT_THAT(cpu_backend()->name(), ::testing::HasSubstr("(baseline, "));
  setenv("CUGAT_CPU_ISA", "mmx", 1);
  EXPECT_ERROR(cpu_backend(), "'mmx', but this build on this CPU has only: baseline");
  setenv("CUGAT_CPU_ISA", original.c_str(), 1);
}

// A row of one edge gives back its number, and the mean of two neighbouring numbers is the even
// one.
TEST(Cpu, SixteenBitConversionsAreExactAndRoundToEven) {
  for (const auto& [precision, first, last] :
       {std::tuple{Precision::fp16, 0, 0x7BFF}, {Precision::bf16, 0x0100, 0x7EFF}}) {
    std::vector<std::uint16_t> pairs;  // Two sources, of which the second holds the next numbers.
    std::vector<std::uint16_t> evens;
    for (int next = 0; next < 2; ++next) {
      for (int bits = first; bits < last; ++bits) {
        const int sign = bits % 3 == 1 ? 0x8000 : 0;
        pairs.push_back(sign | (bits + next));
        if (next == 0) evens.push_back(sign | (bits + bits % 2));
      }
    }
    const std::unique_ptr<Backend> backend = cpu_backend();
    const GraphPlan plan = plan_coo(*backend, {2, 2, {0, 0, 1}, {0, 1, 1}});
    const Shape shape{1, last - first, precision};
    const std::vector<float> weights{1, 0.5F, 0.5F};
    std::vector<std::uint16_t> output(pairs.size());
    const auto workspace = backend->allocate<std::byte>(backend->workspace_bytes(plan, shape));
    backend->run(plan,
                 AggregateForward{shape, weights.data(), false, pairs.data(), {}, output.data()},
                 {workspace.data(), workspace.size()});
    std::ranges::copy(evens, pairs.begin() + shape.width);
    EXPECT_EQ(output, pairs);
  }
}

constexpr Index kRows = 4096;
constexpr Index kColumns = 64;
/// A fair draw passes this many standard deviations once in two million.
constexpr double kDeviations = 5;

DropoutMask mask_of(float rate, std::uint64_t seed, std::uint32_t site) {
  return DropoutMask({rate, &seed, site});
}

/// How many standard deviations the count of `happens` is from what `probability` predicts.
template <class Event>
double deviations(double probability, Event happens, Index rows = kRows, Index columns = kColumns) {
  double count = 0;
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) count += happens(row, column) ? 1 : 0;
  }
  const double draws = static_cast<double>(rows) * columns;
  return std::abs(count - draws * probability) / std::sqrt(draws * probability * (1 - probability));
}

TEST(DropoutMask, DropsAtItsRateAndKeepsTheMean) {
  for (const float rate : {0.001F, 0.1F, 0.5F, 0.6F, 0.99F}) {
    const DropoutMask mask = mask_of(rate, 0, 0);
    EXPECT_LT(deviations(rate, [&](Index i, Index j) { return mask.factor(i, j) == 0; }),
              kDeviations);
    EXPECT_FLOAT_EQ(mask.scale() * (1 - rate), 1);
  }
  EXPECT_EQ(DropoutMask({}).factor(1, 2), 1);
  EXPECT_EQ(mask_of(1, 0, 0).factor(1, 2), 0);
}

TEST(DropoutMask, NoRowColumnOrElementIsFavoured) {
  const DropoutMask mask = mask_of(0.6F, 1, 0);
  for (Index k = 0; k < 64; ++k) {
    const auto in_row = [&](Index i, Index) { return mask.factor(k, i) == 0; };
    const auto in_column = [&](Index i, Index) { return mask.factor(i, k) == 0; };
    const auto over_seeds = [&](Index i, Index) {
      return mask_of(0.6F, i, 0).factor(k, k % 8) == 0;
    };
    EXPECT_LT(deviations(0.6, in_row, kRows, 1), kDeviations) << k;
    EXPECT_LT(deviations(0.6, in_column, kRows, 1), kDeviations) << k;
    EXPECT_LT(deviations(0.6, over_seeds, kRows, 1), kDeviations) << k;
  }
}

TEST(DropoutMask, RowsColumnsSitesAndSeedsAreIndependent) {
  const DropoutMask mask = mask_of(0.5F, 0, 0);
  const auto agreement = [&](const DropoutMask& other, Index rows_on, Index columns_on) {
    return deviations(0.5, [&](Index i, Index j) {
      return mask.factor(i, j) == other.factor(i + rows_on, j + columns_on);
    });
  };
  for (const Index step : {1, 2, 3, 8, 64, 1 << 16, 1 << 30}) {
    SCOPED_TRACE(step);
    EXPECT_LT(agreement(mask, step, 0), kDeviations);
    EXPECT_LT(agreement(mask, 0, step), kDeviations);
    EXPECT_LT(agreement(mask, step, step), kDeviations);
    EXPECT_LT(agreement(mask_of(0.5F, 0, step), 0, 0), kDeviations);
    EXPECT_LT(agreement(mask_of(0.5F, step, 0), 0, 0), kDeviations);
    EXPECT_LT(agreement(mask_of(0.5F, static_cast<std::uint64_t>(step) << 32, 0), 0, 0),
              kDeviations);
  }
}

TEST(DropoutMask, SquaresOfFourAreIndependent) {
  const DropoutMask mask = mask_of(0.5F, 5, 1);
  const auto odd = [&](Index i, Index j) {
    const auto kept = [&](Index down, Index right) {
      return mask.factor(2 * i + down, 2 * j + right) != 0;
    };
    return (kept(0, 0) != kept(0, 1)) != (kept(1, 0) != kept(1, 1));
  };
  EXPECT_LT(deviations(0.5, odd), kDeviations);
}

void count_tasks(const void* counts, Index begin, Index end) {
  for (Index task = begin; task < end; ++task) ++(*static_cast<int* const*>(counts))[task];
}

TEST(Cpu, ATeamRunsEachTaskOnceWhetherItsHelpersSpinOrSleep) {
  cpu::Team team(5);
  for (Index tasks = 0; tasks < 3000; ++tasks) {
    std::vector<int> counts(tasks % 97);
    int* const data = counts.data();
    if (tasks % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    team.run({tasks % 97, count_tasks, static_cast<const void*>(&data)});
    ASSERT_EQ(counts, std::vector(tasks % 97, 1));
  }
}

TEST(Cpu, ATeamDoesNotWaitForHelpersThatNeverCome) {
  cpu::Team team(4);
  const pid_t child = fork();  // It has none of the helpers.
  if (child == 0) {
    std::array<int, 40> counts{};
    int* const data = counts.data();
    team.run({40, count_tasks, static_cast<const void*>(&data)});
    _exit(static_cast<int>(std::ranges::count(counts, 1)));
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 40);
}

}  // namespace
}  // namespace cugat::test
