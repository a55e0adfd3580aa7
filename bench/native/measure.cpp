#include "bench/native/measure.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <exception>

namespace cugat::bench {
namespace {

constexpr int kSamples = 7;

double sample(const Rig& rig, const Trial& trial, std::int64_t calls) {
  const Action action = [&] {
    for (std::int64_t call = 0; call < calls; ++call) trial.action();
  };
  if (trial.whole_runs > 0) return wall_seconds(action);
  return device_seconds(trial.backend != nullptr ? *trial.backend : rig.engine(), action);
}

struct Collector final : benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      timing.samples.push_back(run.real_accumulated_time / static_cast<double>(run.iterations));
    }
  }
  Timing timing;
};

}  // namespace

Timing measure(const Rig& rig, const Trial& trial, double sample_seconds) {
  std::exception_ptr failure;  // Google Benchmark does not expect one to pass through it.
  auto* benchmark = benchmark::RegisterBenchmark("trial", [&](benchmark::State& state) {
    try {
      while (!failure && state.KeepRunningBatch(state.max_iterations)) {
        state.SetIterationTime(sample(rig, trial, state.max_iterations));
      }
    } catch (...) {
      failure = std::current_exception();
    }
    if (failure) state.SkipWithError("failed");
  });
  benchmark->UseManualTime();
  if (trial.whole_runs > 0) {
    benchmark->Iterations(1)->Repetitions(trial.whole_runs);
  } else {
    benchmark->MinTime(sample_seconds)->Repetitions(kSamples);
  }
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "trial");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  std::ranges::sort(collector.timing.samples);
  return collector.timing;
}

void rehearse(const Rig& rig, const Trial& trial) {
  if (trial.whole_runs == 0) sample(rig, trial, 1);
}

}  // namespace cugat::bench
