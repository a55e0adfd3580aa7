// Times the fused layer, forward and backward, under every candidate launch shape, and hands the
// best to the search of `cugat autotune`.
#include <fmt/core.h>

#include <chrono>
#include <cmath>

#include "bench/native/best_table.h"
#include "bench/native/gpu.h"
#include "bench/native/layer_cases.h"
#include "bench/native/run.h"
#include "host/autotune/child.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/variants.h"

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

/// Reports each graph's best candidate. Empty if the time limit let it finish none.
std::vector<Sweep> sweep_graphs(const Rig& rig, const Options& options, Report& report) {
  // The first and third have the sizes of Cora and tolokers.
  const std::vector<std::string> usual{"powerlaw:2708:13264:169", "pubmed-shape",
                                       "powerlaw:11758:1049758:2139", "arxiv-shape"};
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
  return sweeps;
}

/// What the sweep's process tells its parent.
struct Swept {
  bool passed = false;
  bool any_graph = false;
  LaunchShapes shapes = kLaunchShapes;
  std::string record;
};

Swept sweep_in_child(const Options& options) {
  const auto work = [&] {
    Execution execution = options.execution;
    execution.device = Device::cuda;
    execution.variants = kPlain;
    const Rig rig(execution);
    Report report(rig, options, 50);
    const std::vector<Sweep> sweeps = sweep_graphs(rig, options, report);
    Tuning best;
    if (!sweeps.empty() && std::isfinite(mean_seconds(sweeps, best_table(sweeps)))) {
      best.shapes = best_table(sweeps);
      report.add_tuning(best.shapes,
                        mean_seconds(sweeps, kLaunchShapes) / mean_seconds(sweeps, best.shapes));
    }
    return text(report.conclude(), ' ', !sweeps.empty(), ' ', variant_list(best), ' ',
                report.json());
  };
  const autotune::ChildResult ending = autotune::in_child(work, INFINITY);
  if (ending.kind == autotune::ChildResult::Kind::threw) fail(ending.text);
  if (ending.kind != autotune::ChildResult::Kind::returned)
    fail("the sweep crashed: ", ending.text);
  Swept swept;
  std::string list;
  std::istringstream answer(ending.text);
  std::getline(answer >> swept.passed >> swept.any_graph >> list >> std::ws, swept.record, '\0');
  swept.shapes = parse_variants(list).shapes;
  return swept;
}

autotune::Gpu gpu_to_tune(const Options& options) try {
  if (options.execution.device == Device::cpu) fail("--device is cpu");
  return autotune::find_gpu();
} catch (const Error& error) {
  fail("--tune sweeps a GPU's launch shapes; ", error.what());
}

/// That of `cugat autotune`, with more samples, and with the user's graphs too.
autotune::Search longer_search(const autotune::Gpu& gpu, const Options& options) {
  autotune::Search search = autotune::usual_search(gpu);
  search.pairs *= 3;
  for (const std::string& source : options.data) {
    search.workloads.push_back(autotune::attention_workload(
        Input(source).name(), {8, 8}, [source] { return to_coo(Input(source).graph()); }));
  }
  search.on_finding = [stream = table_stream(options)](const autotune::Finding& finding) {
    fmt::print(stream, "{}\n", finding_line(finding));
  };
  return search;
}

}  // namespace

bool tune(const Options& options) {
  const autotune::Gpu gpu = gpu_to_tune(options);
  // A file that rests on no time would replace a GPU's real one.
  const bool stores = !options.verify_only || gpu.card.emulated;
  const std::filesystem::path file = stores ? autotune::writable_tuning_path(gpu.card) : "";
  Swept swept = sweep_in_child(options);
  if (stores && swept.any_graph) {
    autotune::Search search = longer_search(gpu, options);
    if (!options.verify_only) search.shapes = swept.shapes;
    fmt::print(table_stream(options), "\n");
    const autotune::Choice choice = autotune::choose(gpu.card, search);
    autotune::store(gpu.card, choice.tuning);
    fmt::print(table_stream(options), "\nChose {}, and wrote {}\n", variant_list(choice.tuning),
               file.string());
    swept.record = with_choice(swept.record, choice, file);
  }
  publish(options, swept.record);
  return swept.passed;
}

}  // namespace cugat::bench
