#include "host/cli/summary.h"

#include <fmt/core.h>

#include "host/cli/spread.h"
#include "host/cli/wording.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

std::string no_test(const TrainResult& result, Goal goal) {
  const bool skipped = result.interrupted && !result.recipe.fanout.empty();
  return skipped ? "skipped after the interruption; predict gives it"
                 : text("no test ", goal.noun(), 's');
}

std::string describe_epochs(const Run& run) {
  if (run.history.empty() && run.seconds_per_epoch > 0) return "stopped within the first epoch";
  return text("kept epoch ", run.best_epoch, " of ", run.history.size());
}

std::string describe_trial(const Trial& trial, Goal goal) {
  const Recipe& recipe = trial.recipe;
  const std::string score =
      std::isfinite(trial.merit) ? describe_merit(goal, recipe.select, trial.merit) : "no score";
  return text("val ", score, " in ", counted(trial.epochs, "epoch"), ": ",
              tuned_flags(recipe, goal.level));
}

/// Of several splits, only the winners.
void print_tuning(const Study& study, Goal goal, Console& console) {
  for (const SplitStudy& split : study.splits) {
    for (std::size_t index = 0; index < split.trials.size(); ++index) {
      const std::string line = describe_trial(split.trials[index], goal);
      if (index == split.winner) {
        console.result("chosen",
                       study.splits.size() > 1 ? text("split ", split.index, ", ", line) : line);
      } else if (study.splits.size() == 1) {
        console.result("tried", line);
      }
    }
  }
}

void print_one_run(const TrainResult& result, Goal goal, Console& console) {
  const Run& run = result.runs.front();
  std::string line = describe_epochs(run);
  if (run.seconds_per_epoch > 0 && !is_emulated(result.device)) {
    const double seconds = run.seconds_per_epoch;
    line += text(
        ", ",
        seconds < 1 ? fmt::format("{:.3f} ms", 1000 * seconds) : fmt::format("{:.1f} s", seconds),
        " an epoch on ", result.device.name);
  }
  console.result(text("seed ", run.seed), line);
  if (run.validation) console.result("val", describe(goal, *run.validation));
  if (run.test || !run.test_unseen)
    console.result("test", run.test ? describe(goal, *run.test) : no_test(result, goal));
  if (run.test_unseen) console.result("unseen", describe_unseen(goal, *run.test_unseen));
}

void print_runs(const Study& study, Goal goal, Console& console) {
  const std::vector<Run>& runs = study.result.runs;
  auto run = runs.begin();
  for (const SplitStudy& split : study.splits) {
    const std::string place = study.splits.size() > 1 ? text("split ", split.index, ", ") : "";
    for (const auto end = run + static_cast<std::ptrdiff_t>(split.runs); run != end; ++run) {
      console.result(text("seed ", run->seed),
                     place + describe_epochs(*run) +
                         (run->test ? ": test " + describe(goal, *run->test) : ""));
      if (run->test_unseen) console.result("unseen", describe_unseen(goal, *run->test_unseen));
    }
  }
  const std::optional<Spread> spread = test_spread(goal, runs);
  if (!spread) return console.result("test", no_test(study.result, goal));
  std::string line = text(metric_name(goal), ' ', format_metric(goal, spread->mean, 1), " +- ",
                          format_metric(goal, spread->deviation, 1));
  if (const std::optional<Spread> mrr = spread_of(runs, &Metrics::mrr)) {
    line += fmt::format(", MRR {:.4f} +- {:.4f}", mrr->mean, mrr->deviation);
  } else if (const std::optional<Spread> auc = roc_auc_spread(runs)) {
    line += fmt::format(", ROC-AUC {:.4f} +- {:.4f}", auc->mean, auc->deviation);
  }
  const std::string shortfall = study.shortfall();
  console.result("test", text(line, " (mean and deviation of ", counted(std::ssize(runs), "run"),
                              shortfall.empty() ? "" : ", in ", shortfall, ")"));
}

}  // namespace

bool is_emulated(const DeviceInfo& device) { return device.name.starts_with("emulated"); }

void print_summary(const Study& study, Goal goal, Console& console) {
  print_tuning(study, goal, console);
  if (study.result.runs.size() == 1) {
    print_one_run(study.result, goal, console);
  } else {
    print_runs(study, goal, console);
  }
  if (const std::optional<Baselines> baselines = study.baselines()) {
    const std::string part = baselines->split == Split::test ? "" : " (val)";
    console.result("no " + left_out(goal), describe_scores(goal, baselines->no_graph) + part);
    console.result(constant_name(goal), describe_scores(goal, baselines->constant) + part);
  }
  if (const std::optional<LinkBaselines> heuristics = study.heuristics()) {
    const std::string part = heuristics->split == Split::test ? "" : " (val)";
    console.result("heuristic", "common neighbours: " +
                                    describe_scores(goal, heuristics->common_neighbours) + part);
    console.result("heuristic",
                   "Adamic-Adar: " + describe_scores(goal, heuristics->adamic_adar) + part);
  }
}

}  // namespace cugat::cli
