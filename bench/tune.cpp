// Times the fused layer, forward and backward, under every candidate launch shape.
#include <chrono>
#include <cmath>

#include "bench/best_table.h"
#include "bench/gpu.h"
#include "bench/layer_cases.h"
#include "bench/run.h"
#include "kernels/base/fail.h"

namespace cugat::bench {
namespace {

/// Reports the best candidate, and any that gave a wrong result. A sweep that `out_of_time` cuts
/// short gives nothing, since it would favour the candidates that came first.
std::optional<Sweep> sweep(const Workload& workload, const Input& input, const Options& options,
                           const std::function<bool()>& out_of_time, Report& report) {
  Sweep times{workload.graph.edges()};
  std::optional<Result> best;
  for (const LaunchShape& shape : candidate_shapes()) {
    if (out_of_time()) return std::nullopt;
    const Case candidate{
        .name = text("tune/", input.name(), '/', workload.shape.heads, 'x', workload.shape.width,
                     '/', shape.block_threads, '-', shape.packed_edges, '-', shape.chunk_edges),
        .generated = input.generated(),
        .prepare = [&] {
          return layer_trial(Method::fused, workload, gpu::plan(workload.graph.topology, shape),
                             true);
        }};
    const Result result = run_case(workload.rig, options, candidate);
    times.seconds.push_back(result.timing ? result.timing->median() : INFINITY);
    if (!result.timing) {
      report.add(result);
    } else if (!best || result.timing->median() < best->timing->median()) {
      best = result;
    }
  }
  if (best) report.add(*best);
  return times;
}

}  // namespace

bool tune(const Rig& rig, const Options& options) {
  if (!rig.on_gpu()) {
    fail("--tune sweeps a GPU's launch shapes; ",
         rig.fallback_reason().empty() ? "--device is cpu" : rig.fallback_reason());
  }
  // The first and third have the sizes of Cora and tolokers.
  const std::vector<std::string> usual{"powerlaw:2708:13264:169", "pubmed-shape",
                                       "powerlaw:11758:1049758:2139", "arxiv-shape"};
  Report report(rig, options, 50);
  const auto out_of_time = [&options, start = std::chrono::steady_clock::now()] {
    return std::chrono::steady_clock::now() - start >
           std::chrono::duration<double>(options.time_limit);
  };
  std::vector<Sweep> sweeps;
  for (const std::string& source : options.data.empty() ? usual : options.data) {
    Input input(source);
    bool whole = !out_of_time();
    if (whole) {
      const Graph graph(rig, input.graph());
      for (const Shape shape : {Shape{8, 8}, Shape{4, 64}}) {
        const auto times = sweep(Workload(rig, graph, shape), input, options, out_of_time, report);
        if (times) sweeps.push_back(*times);
        whole = times.has_value();
      }
    }
    if (!whole) {
      report.add(
          {"tune/" + input.name(), input.generated(), Status::skipped, "past the time limit"});
    }
  }
  if (sweeps.empty()) return report.finish();
  const LaunchShapes best = best_table(sweeps);
  if (const double seconds = mean_seconds(sweeps, best); std::isfinite(seconds)) {
    report.add_tuning(best, mean_seconds(sweeps, kLaunchShapes) / seconds);
  }
  return report.finish();
}

}  // namespace cugat::bench
