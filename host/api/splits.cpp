#include "host/api/splits.h"

#include <fmt/format.h>
#include <algorithm>

#include "host/api/loading.h"
#include "host/api/reasons.h"
#include "host/api/recipe_choice.h"
#include "host/infer/predictor.h"
#include "host/infer/table_ablation.h"
#include "host/io/context.h"
#include "host/model/sizes.h"
#include "host/report/progress_line.h"
#include "host/report/summary.h"
#include "host/report/wording.h"
#include "host/train/ensemble.h"
#include "host/train/tuning.h"

namespace cugat {
namespace {

std::string origin_of_normalization(const GivenOptions& given, const Recipe& recipe) {
  if (given.has("normalize")) return "";
  if (given.has("resume")) return " (from the checkpoint)";
  if (given.has("init")) return " (from the model)";
  return recipe.blocks ? "" : " (suits the features; see --normalize)";
}

void introduce(const GivenOptions& given, const PredictionTask& task, const Recipe& recipe,
               const std::string& which_split, Console& console) {
  console.say("data", text(task.dataset.name, ": ", describe_data(task)));
  console.say("split", describe_split(task) + which_split);
  console.notes(task.dataset.notes);
  console.say("input", describe(recipe.preprocessing, recipe.bidirectional) +
                           origin_of_normalization(given, recipe));
  console.say("model",
              describe_architecture(task, recipe) + (given.has("tune") ? ", before tuning" : ""));
  console.say("training", describe_training(task, recipe));
  if (given["residual"] == true && recipe.hidden.size() < 2)
    console.say("note", "--residual has no effect with fewer than two hidden layers");
}

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
}

/// Each figure's mean, over those that have it.
Metrics mean_of(const std::vector<Metrics>& all) {
  const auto mean = [&](auto member) {
    double sum = 0, count = 0;
    for (const Metrics& each : all) {
      if (const std::optional<double> value = each.*member) sum += *value, ++count;
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  const auto means = [&](std::map<int, double> Metrics::* member) {
    std::map<int, double> shares = all.front().*member;
    std::erase_if(shares, [&](const auto& share) {
      return !std::ranges::all_of(
          all, [&](const Metrics& each) { return (each.*member).contains(share.first); });
    });
    for (auto& [rank, share] : shares) {
      share = 0;
      for (const Metrics& each : all)
        share += (each.*member).at(rank) / static_cast<double>(all.size());
    }
    return shares;
  };
  return {all.front().nodes,
          *mean(&Metrics::loss),
          *mean(&Metrics::metric),
          mean(&Metrics::roc_auc),
          mean(&Metrics::rmse),
          all.size() == 1 ? all.front().r2_each : std::vector<double>(),
          mean(&Metrics::average_precision),
          mean(&Metrics::macro_f1),
          mean(&Metrics::mrr),
          means(&Metrics::hits),
          means(&Metrics::recall),
          mean(&Metrics::ndcg),
          all.front().lists,
          mean(&Metrics::calibration_error),
          mean(&Metrics::coverage)};
}

/// What the model scores on data that comes with no label.
Baseline score_without_labels(const Model& model, const Dataset& dataset,
                              const Execution& execution) {
  const PredictOptions options{execution};
  const Prediction prediction = Predictor(dataset, options, ShownLabels::none)(model);
  const std::optional<Metrics>& scores = prediction.test ? prediction.test : prediction.validation;
  if (!scores) fail("nothing is held out");
  return {"no_labels", "no labels", "with no label known",
          prediction.test ? Split::test : Split::validation, *scores};
}

}  // namespace

void fit_split(const Settings& settings, const GivenOptions& given, const Dataset& dataset,
               const std::optional<Model>& initial, Console& console, FitResult& fit) {
  const std::unique_ptr<PredictionTask> task = task_for(dataset);
  const bool first = fit.splits.empty();
  TrainOptions options = train_options(settings, given, dataset, initial);
  SplitResult split{settings.load.split_index.value_or(0)};
  const std::string place = settings.all_splits ? text("split ", split.index, ", ") : "";

  // What the progress line starts with: the recipes left in tuning, a baseline's name, or the seed.
  std::size_t recipes_left = 0;
  std::string baseline;
  const auto phase = [&](const Progress& progress) {
    if (recipes_left > 0)
      return fmt::format("tuning {}/{}, ", progress.finished_runs, recipes_left);
    if (progress.tries_label_inputs) return std::string("with labels as inputs, ");
    if (!baseline.empty() || seed_count(options) == 1) return baseline;
    return fmt::format("{}/{} done, seed {} ", progress.finished_runs, seed_count(options),
                       progress.seed);
  };
  std::optional<Recipe> sampled;
  options.on_sampling = [&](const Recipe& recipe) {
    if (std::exchange(sampled, recipe) || !first) return;
    console.say("sampling",
                "the whole graph does not fit in the device's memory, so each step samples it: " +
                    describe_steps(*task, recipe));
  };
  options.on_start = [&](const DeviceInfo& device) {
    if (!first) return;
    if (!console.begin_training()) fail("interrupted");
    introduce(
        given, *task, sampled.value_or(options.recipe),
        settings.all_splits ? ", in the first of " + counted(dataset.splits, split_noun(fit)) : "",
        console);
    console.device(device);
  };
  ProgressLine line(*task);
  options.on_progress = [&](const Progress& progress) {
    return console.progress(
        place + phase(progress) + line.describe(progress, options.recipe.select), progress);
  };
  // The model is not yet saved, so Ctrl-C must not stop this.
  options.on_testing = [&](std::int64_t done, std::int64_t total) {
    console.working(place + "testing", done, total);
  };

  // These cannot be stopped halfway, so they come while Ctrl-C still has no model to lose.
  if (settings.baselines.value_or(true)) {
    split.baselines = task->heuristics(
        options.resume.empty() ? Model{.preprocessing = {options.recipe.preprocessing.directed}}
                               : load_model(options.resume));
  }
  TrainResult result;
  if (settings.tune) {
    Tuned tuned = tune(dataset, options, recipes_to_tune(given, *task),
                       [&](std::size_t left) { recipes_left = left; });
    split.trials = std::move(tuned.trials);
    split.winner = tuned.winner;
    result = std::move(tuned.result);
  } else {
    result = train(dataset, options);
  }

  TrainResult& all = fit.training;
  if (result.interrupted && !first) {
    all.interrupted = true;
    all.notes.push_back(text("left out the interrupted ", split_noun(fit),
                             ", so the results are those of ", shortfall(fit)));
    return;
  }
  if (result.interrupted && (options.runs > 1 || fit.planned_splits > 1)) {
    result.notes.push_back(result.runs.front().finished
                               ? text("left out the unfinished runs, so the results are those of ",
                                      result.runs.size(), " of ", counted(options.runs, "run"))
                               : "no run has finished, so there is no mean");
  }
  if (initial && has_other_split(*initial, dataset))
    result.warnings.emplace_back(kOtherSplitWarning);
  split.recipe = options.recipe = result.recipe;
  split.runs = result.runs.size();

  const bool usual =
      split.recipe.blocks && split.recipe.epochs > 0 && task->has_quick_baselines(split.recipe);
  if (settings.baselines.value_or(usual) && !result.interrupted) {
    baseline = "baseline, ";
    const auto failure = failure_of([&] {
      std::ranges::copy(task->trained_baselines(options, train),
                        std::back_inserter(split.baselines));
      if (label_columns(result.model) > 0)
        split.baselines.push_back(score_without_labels(result.model, dataset, options.execution));
      if (dataset.database) {
        const auto go_on = [&](std::int64_t done, std::int64_t total) {
          if (!console.working(place + "hiding each table", done, total)) fail("interrupted");
        };
        std::ranges::copy(
            score_without_each_table(result.model, dataset,
                                     {.execution = options.execution, .on_progress = go_on}),
            std::back_inserter(split.baselines));
      }
    });
    if (failure) result.notes.push_back("there are no baselines: " + *failure);
  }

  find_reasons(settings, *task, first, result, console, fit.importances);

  fit.splits.push_back(std::move(split));
  if (first) {
    all = std::move(result);
    return;
  }
  all.runs.insert(all.runs.end(), result.runs.begin(), result.runs.end());
  add_new(all.notes, result.notes);
  for (const std::string& warning : result.warnings) all.warnings.push_back(place + warning);
}

std::vector<Baseline> mean_baselines(const std::vector<SplitResult>& splits) {
  std::vector<Baseline> means = splits.front().baselines;
  std::erase_if(means, [&](Baseline& mean) {
    std::vector<Metrics> all;
    for (const SplitResult& split : splits) {
      const auto own = std::ranges::find(split.baselines, mean.key, &Baseline::key);
      if (own == split.baselines.end()) return true;
      all.push_back(own->metrics);
    }
    mean.metrics = mean_of(all);
    return false;
  });
  return means;
}

}  // namespace cugat
