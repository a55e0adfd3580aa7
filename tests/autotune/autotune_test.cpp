// The search, with faults and times planted in its workloads.
#include "host/autotune/autotune.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <map>

#include "host/autotune/child.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"
#include "tests/emulator/emulator.h"
#include "tests/support/files.h"

namespace cugat::autotune {
namespace {

using testing::HasSubstr;

const Card kHopper{.architecture = 90, .emulated = true};

using Plant = std::function<void(const Tuning&, Runner&)>;

Workload planted(Workload workload, const Plant& plant) {
  workload.prepare = [plant, prepare = workload.prepare](const std::vector<Tuning>& tunings) {
    std::vector<Runner> runners = prepare(tunings);
    for (std::size_t each = 0; each < tunings.size(); ++each) plant(tunings[each], runners[each]);
    return runners;
  };
  return workload;
}

/// Has `change` see the values of each replay's first output, which must be in fp32.
void spoil(Runner& runner, const std::function<void(std::vector<float>&, int seed)>& change) {
  runner.replay = [change, replay = runner.replay](int seed, int steps) {
    std::vector<Output> outputs = replay(seed, steps);
    std::vector<std::byte>& bytes = outputs.front().bytes;
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    change(values, seed);
    std::memcpy(bytes.data(), values.data(), bytes.size());
    return outputs;
  };
}

void scale(Runner& runner, float factor) {
  spoil(runner, [factor](std::vector<float>& values, int) {
    for (float& value : values) value *= factor;
  });
}

/// Uses no device, and takes as long as `seconds` says. That is told how often it has been asked.
Workload scripted(const char* name, const std::function<double(const Tuning&, int call)>& seconds) {
  const auto prepare = [seconds](const std::vector<Tuning>& tunings) {
    std::vector<Runner> runners;
    runners.reserve(tunings.size());
    for (const Tuning& tuning : tunings) {
      const Output output{"values", Precision::fp32, std::vector(8, std::byte{0x3F})};
      runners.push_back(
          {[output](int, int) { return std::vector{output}; },
           [=, call = 0](int count) mutable { return count * seconds(tuning, call++); }});
    }
    return runners;
  };
  return {.name = name, .kind = kAnyTraining, .replays = 3, .prepare = prepare};
}

/// A millisecond, times the factor of each variant that is on.
Workload timed(const char* name, const std::map<std::string_view, double>& factors) {
  return scripted(name, [factors](const Tuning& tuning, int) {
    double seconds = 1e-3;
    for (const Variant& variant : kVariants) {
      if (variant.is_on(tuning) && factors.contains(variant.name))
        seconds *= factors.at(variant.name);
    }
    return seconds;
  });
}

Workload as_large(Workload workload) {
  workload.kind = kLargeGraphs;
  return workload;
}

const Finding& finding_of(const Choice& choice, std::string_view name) {
  return choice.findings.at(std::ranges::find(choice.findings, name, &Finding::name) -
                            choice.findings.begin());
}

std::string said_of(const Choice& choice, std::string_view name) {
  return finding_line(finding_of(choice, name)).substr(21);
}

bool has_no_child() { return waitpid(-1, nullptr, WNOHANG) < 0 && errno == ECHILD; }

TEST(Autotune, VariantsThatAreWrongOrCrashOnTheDeviceLoseHoweverFastTheyAre) {
  const std::vector<Workload> usual = usual_workloads(kHopper, 1 << 30);
  const Workload attention = *std::ranges::find(usual, "large graph", &Workload::name);
  Workload workload = planted(attention, [](const Tuning& tuning, Runner& runner) {
    runner.seconds = [tuning](int count) { return count * (tuning == Tuning{} ? 2e-3 : 1e-3); };
    if (tuning.dependent_launch) {  // A race that seldom shows, and then in one bit.
      spoil(runner, [](std::vector<float>& values, int seed) {
        if (seed == 2) values.back() = std::nextafter(values.back(), 9.0F);
      });
    }
    if (tuning.async_gathers) spoil(runner, [](auto&, int) { std::raise(SIGABRT); });
    if (tuning.persisting_hubs) {
      spoil(runner, [](auto&, int) {
        emulator::configure({.has_kernel_image = false});
        cuda_engine({.variants = kPlain});
      });
    }
    if (tuning.tight_registers) spoil(runner, [](auto&, int) { _exit(0); });
    if (!tuning.forked_validation) spoil(runner, [](auto& values, int) { values[1] = NAN; });
    if (tuning.tensor_tiles) scale(runner, 1 + 2 * kFp32Tolerance);
    if (tuning.cublas_products) scale(runner, 1 + kFp32Tolerance / 2);
  });
  workload.kind = kEveryKind;
  workload.replays = 2;
  const Choice choice =
      choose(kHopper, {.workloads = {workload}, .time_limit = 600, .shapes = kLaunchShapes});

  EXPECT_THAT(said_of(choice, "dependent_launch"),
              testing::MatchesRegex("wrong: on large graph, .* the bits must be the same"));
  EXPECT_EQ(said_of(choice, "async_gathers"), "crashed: Aborted");
  EXPECT_THAT(said_of(choice, "persisting_hubs"),
              testing::MatchesRegex("failed: .*has no kernels.*"));
  EXPECT_EQ(said_of(choice, "tight_registers"), "crashed: exit status 0");
  EXPECT_THAT(said_of(choice, "unforked_validation"), HasSubstr("the outputs are not finite"));
  EXPECT_THAT(said_of(choice, "tensor_tiles"), HasSubstr("where 0.001 is allowed"));
  EXPECT_EQ(said_of(choice, "streaming_stores"), "faster: 2.00 x on large graph");
  EXPECT_EQ(variant_list(choice.tuning), "streaming_stores,cublas_products");
  EXPECT_TRUE(has_no_child());
}

TEST(Autotune, AVariantThatHangsIsKilled) {
  const Workload hanging = planted(timed("a", {}), [](const Tuning& tuning, Runner&) {
    std::signal(SIGTERM, SIG_IGN);
    while (tuning.streaming_stores) pause();
  });
  const Choice choice = choose(kHopper, {.workloads = {hanging}, .time_limit = 3});
  EXPECT_EQ(said_of(choice, "streaming_stores"), "timed out: no answer in 3 s");
  EXPECT_EQ(said_of(choice, "persisting_hubs"), "no faster");
  EXPECT_TRUE(has_no_child());
}

TEST(Autotune, AChangeOfRoundingMustBeFiniteAndRepeatItself) {
  const Workload workload = planted(timed("a", {}), [](const Tuning& tuning, Runner& runner) {
    if (tuning.tensor_tiles) scale(runner, NAN);
    if (!tuning.cublas_products) return;
    spoil(runner, [calls = 0.0F](std::vector<float>& values, int) mutable {
      values.front() += 1e-6F * ++calls;
    });
  });
  const Choice choice = choose(kHopper, {.workloads = {workload}});
  EXPECT_EQ(said_of(choice, "tensor_tiles"), "wrong: on a, the values are not finite");
  EXPECT_THAT(said_of(choice, "cublas_products"), HasSubstr("the bits must be the same"));
}

TEST(Autotune, NothingIsTriedIfThePlainPathFails) {
  const auto search = [](const Plant& plant) { return Search{{planted(timed("a", {}), plant)}}; };
  EXPECT_ERROR(choose(kHopper, search([](const Tuning&, Runner& runner) { scale(runner, NAN); })),
               "the values are not finite");
  EXPECT_ERROR(choose(kHopper, search([](const Tuning&, Runner&) { fail("no memory"); })),
               "the plain path failed: no memory");
}

TEST(Autotune, OnlyAGainWithNoLossIsKept) {
  const Search search{
      {timed("small", {{"dependent_launch", 0.8}, {"async_gathers", 1.1}, {"tensor_tiles", 0.99}}),
       as_large(timed("large", {{"async_gathers", 0.5}, {"streaming_stores", 0.9}}))}};
  const Choice choice = choose(kHopper, search);
  EXPECT_EQ(said_of(choice, "async_gathers"), "slower: 0.91 x on small, 2.00 x on large");
  EXPECT_EQ(said_of(choice, "tensor_tiles"), "no faster");
  EXPECT_EQ(said_of(choice, "together"),
            "faster: 1.25 x on small, 1.11 x on large (dependent_launch,streaming_stores)");
  EXPECT_EQ(variant_list(choice.tuning), "dependent_launch,streaming_stores");

  const Choice on_turing = choose({.architecture = 75}, search);
  EXPECT_EQ(said_of(on_turing, "dependent_launch"), "unsupported: needs sm_90");
  EXPECT_EQ(said_of(on_turing, "async_gathers"), "unsupported: needs sm_80");
  EXPECT_EQ(variant_list(on_turing.tuning), "streaming_stores");
}

TEST(Autotune, NeitherNoiseNorADriftIsAGain) {
  const Workload noisy = scripted("noisy", [](const Tuning& tuning, int call) {
    return tuning == Tuning{} ? 1e-3 : call % 3 == 0 ? 1.2e-3 : 0.9e-3;
  });
  const Choice choice = choose(kHopper, {{noisy}});
  EXPECT_GT(finding_of(choice, "async_gathers").best_speedup(), 1.1);
  EXPECT_EQ(choice.tuning, Tuning{});

  const Workload warming = scripted("warming", [seconds = std::make_shared<double>(1e-3)](
                                                   const Tuning&, int) { return *seconds *= 0.9; });
  for (const Finding& each : choose(kHopper, {{warming}}).findings)
    EXPECT_NE(each.verdict, Verdict::faster) << each.name;
}

TEST(Autotune, WinnersThatAreWrongTogetherLoseTheWeakest) {
  const Workload clashing = planted(
      timed("a", {{"dependent_launch", 0.9}, {"tight_registers", 0.7}, {"cublas_products", 0.8}}),
      [](const Tuning& tuning, Runner& runner) {
        // Within the tolerance, but scheduling may change no bit.
        if (tuning.dependent_launch && tuning.cublas_products) scale(runner, 1 + 1e-6F);
      });
  const Choice choice = choose(kHopper, {{clashing}});
  EXPECT_EQ(finding_of(choice, "together").verdict, Verdict::wrong);
  EXPECT_EQ(variant_list(choice.tuning), "tight_registers,cublas_products");
}

TEST(Autotune, AWinnerMustAlsoHoldOnTheLargeGraphs) {
  const Choice choice = choose(kHopper, {{timed("small", {{"dependent_launch", 0.8}}),
                                          as_large(timed("large", {{"dependent_launch", 1.1}}))}});
  EXPECT_EQ(finding_of(choice, "dependent_launch").verdict, Verdict::faster);
  EXPECT_EQ(choice.tuning, Tuning{});
}

TEST(Autotune, EachSizeOfGraphGetsItsOwnShape) {
  const Workload small = scripted("small", [](const Tuning& tuning, int) {
    return tuning.shapes.front().packed_edges == 64 ? 1e-3 : 2e-3;
  });
  const Workload large = as_large(scripted("large", [](const Tuning& tuning, int) {
    return tuning.shapes.back().chunk_edges == 512 ? 1e-3 : 2e-3;
  }));
  EXPECT_EQ(variant_list(choose(kHopper, {{small, large}}).tuning),
            "shapes=256:64:2048/262144/256:128:512");
  const LaunchShapes swept = parse_variants("shapes=64:64:256/9/64:64:256").shapes;
  EXPECT_EQ(choose(kHopper, {.workloads = {small, large}, .shapes = swept}).tuning.shapes, swept);
}

TEST(Autotune, EachUsualWorkloadDependsOnItsSeedAndCanBeTimed) {
  for (const Workload& workload : usual_workloads(kHopper, 1 << 30)) {
    const auto work = [&] {
      const Runner runner = workload.prepare({{}}).front();
      const std::vector<Output> first = runner.replay(1, 1), second = runner.replay(2, 1);
      return text(first[0].bytes != second[0].bytes, first[1].bytes != second[1].bytes,
                  runner.seconds(1) > 0);
    };
    EXPECT_EQ(in_child(work, 600).text, "111") << workload.name;
  }
}

}  // namespace
}  // namespace cugat::autotune
