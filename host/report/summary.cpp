#include "host/report/summary.h"

#include <fmt/format.h>

#include "host/io/strings.h"
#include "host/report/reasons_output.h"
#include "host/report/statistics.h"
#include "host/report/trust.h"
#include "host/report/wording.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

std::string no_test(const TrainResult& result, const PredictionTask& task) {
  const bool skipped = result.interrupted && !result.recipe.fanout.empty();
  return skipped ? "skipped after the interruption; predict gives it"
                 : text("no test ", task.words.noun, 's');
}

std::string describe_epochs(const Run& run) {
  if (run.history.empty() && run.seconds_per_epoch > 0) return "stopped within the first epoch";
  if (run.members.empty()) return text("kept epoch ", run.best_epoch, " of ", run.history.size());
  std::vector<int> kept;
  std::ranges::transform(run.members, std::back_inserter(kept), &Run::best_epoch);
  return fmt::format("kept epochs {}", fmt::join(kept, ", "));
}

std::string name_seeds(const Run& run) {
  if (run.members.size() < 2) return text("seed ", run.seed);
  return text("seeds ", run.seed, '-', run.members.back().seed);
}

/// Prints every trial of one split, but only the winners of several.
void print_tuning(const FitResult& fit, const PredictionTask& task, Console& console) {
  for (const SplitResult& split : fit.splits) {
    for (std::size_t index = 0; index < split.trials.size(); ++index) {
      const auto& [recipe, epochs, score] = split.trials[index];
      const std::string line = text(
          "val ", std::isfinite(score) ? describe_score(task, recipe.select, score) : "no score",
          " in ", counted(epochs, "epoch"), ": ", tuned_flags(task, recipe));
      if (index == split.winner) {
        console.result("chosen",
                       fit.splits.size() > 1 ? text("split ", split.index, ", ", line) : line);
      } else if (fit.splits.size() == 1) {
        console.result("tried", line);
      }
    }
  }
}

void print_one_run(const TrainResult& result, const PredictionTask& task, Console& console) {
  const Run& run = result.runs.front();
  std::string line = describe_epochs(run);
  if (run.seconds_per_epoch > 0 && !is_emulated(result.device)) {
    const double seconds = run.seconds_per_epoch;
    line += text(
        ", ",
        seconds < 1 ? fmt::format("{:.3f} ms", 1000 * seconds) : fmt::format("{:.1f} s", seconds),
        " an epoch on ", result.device.name);
  }
  console.result(name_seeds(run), line);
  if (run.validation) console.result("val", describe(task, *run.validation));
  if (run.test || !run.test_unseen)
    console.result("test", run.test ? describe(task, *run.test) : no_test(result, task));
  if (run.test_unseen) console.result("unseen", describe_unseen(task, *run.test_unseen));
}

void print_runs(const FitResult& fit, const PredictionTask& task, Console& console) {
  const std::vector<Run>& runs = fit.training.runs;
  auto run = runs.begin();
  for (const SplitResult& split : fit.splits) {
    const std::string place = fit.splits.size() > 1 ? text("split ", split.index, ", ") : "";
    for (const auto end = run + static_cast<std::ptrdiff_t>(split.runs); run != end; ++run) {
      console.result(name_seeds(*run),
                     place + describe_epochs(*run) +
                         (run->test ? ": test " + describe(task, *run->test) : ""));
      if (run->test_unseen) console.result("unseen", describe_unseen(task, *run->test_unseen));
    }
  }
  const std::optional<Spread> spread = spread_of(runs, task.headline().of);
  if (!spread) return console.result("test", no_test(fit.training, task));
  std::string line =
      text(task.headline().name, ' ', format_metric(task.headline(), spread->mean, 1), " +- ",
           format_metric(task.headline(), spread->deviation, 1));
  for (const auto& [name, member] : {std::pair("NDCG@20", &Metrics::ndcg),
                                     {"ROC-AUC", &Metrics::roc_auc},
                                     {"MRR", &Metrics::mrr}}) {
    if (const std::optional<Spread> other = spread_of(runs, member))
      line += fmt::format(", {} {:.4f} +- {:.4f}", name, other->mean, other->deviation);
  }
  const std::string missing = shortfall(fit);
  console.result("test", text(line, " (mean and deviation of ", counted(std::ssize(runs), "run"),
                              missing.empty() ? "" : ", in ", missing, ")"));
}

}  // namespace

std::string shortfall(const FitResult& fit) {
  if (std::ssize(fit.splits) < fit.planned_splits)
    return text(fit.splits.size(), " of ", counted(fit.planned_splits, split_noun(fit)));
  const std::int64_t planned = std::int64_t{fit.planned_splits} * fit.planned_runs,
                     done = std::ssize(fit.training.runs);
  return done < planned ? text(done, " of ", counted(planned, "run")) : "";
}

std::string winning_heuristics(const FitResult& fit, const PredictionTask& task) {
  const Metric first = task.headline();
  std::vector<std::string> winners;
  double own = 0;
  for (const Baseline& baseline : fit.baselines) {
    own = 0;
    for (const Run& run : fit.training.runs) {
      const std::optional<Metrics>& metrics =
          baseline.split == Split::test ? run.test : run.validation;
      own += (metrics ? first.of(*metrics) : std::nan("")) /
             static_cast<double>(fit.training.runs.size());
    }
    if (baseline.ranks_only && first.of(baseline.metrics) > own)
      winners.push_back(
          text(baseline.name, " has ", format_metric(first, first.of(baseline.metrics), 1)));
  }
  if (winners.empty()) return "";
  return fmt::format("a heuristic beats the model, whose {} is {}: {}", first.name,
                     format_metric(first, own, 1), fmt::join(winners, ", "));
}

void print_summary(const FitResult& fit, const PredictionTask& task, Console& console) {
  print_tuning(fit, task, console);
  if (fit.training.runs.size() == 1) {
    print_one_run(fit.training, task, console);
  } else {
    print_runs(fit, task, console);
  }
  print_trust(fit, task, console);
  for (const Baseline& baseline : fit.baselines) {
    const std::string scores =
        describe_scores(task, baseline.metrics) + (baseline.split == Split::test ? "" : " (val)");
    if (baseline.ranks_only) {
      console.result("heuristic", text(baseline.name, ": ", scores));
    } else {
      console.result(baseline.name,
                     (baseline.table.empty() ? "" : quote(baseline.table) + ": ") + scores);
    }
  }
  print_importances(fit.importances, task, console);
}

}  // namespace cugat
