#include "host/cli/study.h"

#include <fmt/core.h>

#include <utility>

#include "host/cli/loading.h"
#include "host/cli/progress_line.h"
#include "host/cli/settings.h"
#include "host/cli/wording.h"
#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::cli {
namespace {

std::string origin_of_normalization(const TrainCommand& command, const Recipe& recipe) {
  if (command.recipe.preprocessing.normalization) return "";
  if (!command.resume.empty()) return " (from the checkpoint)";
  if (!command.init.empty()) return " (from the model)";
  return recipe.blocks ? "" : " (suits the features; see --normalize)";
}

const char* split_noun(const TrainCommand& command) {
  return command.data.load.folds != 0 ? "fold" : "split";
}

void introduce(const TrainCommand& command, const Dataset& dataset, const Recipe& recipe,
               Console& console) {
  console.say("data", text(dataset.name, ": ", describe(dataset)));
  console.say("split", describe(count_split(dataset)) +
                           (command.all_splits ? text(", in the first of ",
                                                      counted(dataset.splits, split_noun(command)))
                                               : ""));
  console.notes(dataset.notes);
  console.say("input", describe(recipe.preprocessing, recipe.bidirectional) +
                           origin_of_normalization(command, recipe));
  console.say("model", describe_architecture(recipe, dataset.level) +
                           (command.tune ? ", before tuning" : ""));
  console.say("training", describe_training(recipe, dataset.level));
  if (command.recipe.residual == true && recipe.hidden.size() < 2) {
    console.say("note", "--residual has no effect with fewer than two hidden layers");
  }
}

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  }
}

void study_split(const TrainCommand& command, const Dataset& dataset,
                 const std::optional<Model>& initial, int index, Study& study, Console& console) {
  const bool first = study.splits.empty();
  TrainOptions options = train_options(command, dataset, initial);
  const std::string place = command.all_splits ? text("split ", index, ", ") : "";
  std::function<std::string(const Progress&)> phase;
  const auto seeds_phase = [&](const Progress& progress) {
    return options.runs == 1 ? ""
                             : fmt::format("{}/{} done, seed {} ", progress.finished_runs,
                                           options.runs, progress.seed);
  };
  std::optional<Recipe> sampled;
  options.on_sampling = [&](const Recipe& recipe) {
    if (!std::exchange(sampled, recipe) && first) {
      console.say("sampling",
                  "the whole graph does not fit in the device's memory, so each step samples it: " +
                      describe_sampling(recipe, dataset.level));
    }
  };
  options.on_start = [&](const DeviceInfo& device) {
    if (!first) return;
    console.begin_training();
    introduce(command, dataset, sampled.value_or(options.recipe), console);
    console.device(device);
  };
  ProgressLine line(goal_of(dataset));
  options.on_progress = [&](const Progress& progress) {
    return console.epoch(progress,
                         place + phase(progress) + line.describe(progress, options.recipe.select));
  };
  // The model is not yet saved, so Ctrl-C must not stop this.
  options.on_testing = [&](std::int64_t done, std::int64_t total) {
    console.working(place + "testing", done, total);
  };

  SplitStudy split{index};
  const bool links = dataset.level == Level::links;
  // These cannot be stopped halfway, so they come while Ctrl-C still has no model to lose.
  if (links && command.baselines.value_or(true)) {
    split.heuristics =
        link_baselines(dataset, options.recipe.preprocessing.directed,
                       options.resume.empty() || load_model(options.resume).draws_by_id);
  }
  TrainResult result;
  phase = seeds_phase;
  if (command.tune) {
    Tuned tuned = tune(dataset, options, recipes_to_tune(command, dataset), [&](std::size_t left) {
      phase = seeds_phase;
      if (left > 0)
        phase = [left](const Progress& progress) {
          return fmt::format("tuning {}/{}, ", progress.finished_runs, left);
        };
    });
    split.trials = std::move(tuned.trials);
    split.winner = tuned.winner;
    result = std::move(tuned.result);
  } else {
    result = train(dataset, options);
  }
  if (result.interrupted && !first) {
    study.result.interrupted = true;
    study.result.notes.push_back(text("left out the interrupted ", study.split_noun,
                                      ", so the results are those of ", study.shortfall()));
    return;
  }
  if (result.interrupted && (options.runs > 1 || study.planned_splits > 1)) {
    result.notes.push_back(result.runs.front().finished
                               ? text("left out the unfinished runs, so the results are those of ",
                                      result.runs.size(), " of ", counted(options.runs, "run"))
                               : "no run has finished, so there is no mean");
  }
  if (initial && has_other_split(*initial, dataset))
    result.warnings.emplace_back(kOtherSplitWarning);
  split.recipe = options.recipe = result.recipe;
  split.runs = result.runs.size();

  const bool usual = split.recipe.blocks && split.recipe.epochs > 0 && split.recipe.fanout.empty();
  if (!links && command.baselines.value_or(usual) && !result.interrupted) {
    phase = [&](const Progress&) { return text("without the ", left_out(goal_of(dataset)), ", "); };
    try {
      split.baselines = train_baselines(dataset, options);
    } catch (const Error& error) {  // The model that was asked for must not be lost to this.
      result.notes.push_back(text("there are no baselines: ", error.what()));
    }
  }

  study.splits.push_back(std::move(split));
  if (first) {
    study.result = std::move(result);
    study.execution = options.execution;
    return;
  }
  TrainResult& all = study.result;
  all.runs.insert(all.runs.end(), result.runs.begin(), result.runs.end());
  add_new(all.notes, result.notes);
  for (const std::string& warning : result.warnings) all.warnings.push_back(place + warning);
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
  std::map<int, double> hits = all.front().hits;
  std::erase_if(hits, [&](const auto& hit) {
    return !std::ranges::all_of(all,
                                [&](const Metrics& each) { return each.hits.contains(hit.first); });
  });
  for (auto& [rank, share] : hits) {
    share = 0;
    for (const Metrics& each : all) share += each.hits.at(rank) / static_cast<double>(all.size());
  }
  return {all.front().nodes,
          *mean(&Metrics::loss),
          *mean(&Metrics::metric),
          mean(&Metrics::roc_auc),
          mean(&Metrics::rmse),
          all.size() == 1 ? all.front().r2_each : std::vector<double>(),
          mean(&Metrics::average_precision),
          mean(&Metrics::macro_f1),
          mean(&Metrics::mrr),
          hits};
}

}  // namespace

std::string Study::shortfall() const {
  if (std::ssize(splits) < planned_splits)
    return text(splits.size(), " of ", counted(planned_splits, split_noun));
  const std::int64_t planned = std::int64_t{planned_splits} * planned_runs;
  return std::ssize(result.runs) < planned
             ? text(result.runs.size(), " of ", counted(planned, "run"))
             : "";
}

std::optional<Baselines> Study::baselines() const {
  std::vector<Metrics> constant, no_graph;
  std::optional<Split> part;
  for (const SplitStudy& split : splits) {
    if (!split.baselines) return std::nullopt;
    part = split.baselines->split;
    constant.push_back(split.baselines->constant);
    no_graph.push_back(split.baselines->no_graph);
  }
  if (!part) return std::nullopt;
  return Baselines{*part, mean_of(constant), mean_of(no_graph)};
}

std::optional<LinkBaselines> Study::heuristics() const {
  std::vector<Metrics> common_neighbours, adamic_adar;
  for (const SplitStudy& split : splits) {
    if (!split.heuristics) return std::nullopt;
    common_neighbours.push_back(split.heuristics->common_neighbours);
    adamic_adar.push_back(split.heuristics->adamic_adar);
  }
  return LinkBaselines{splits.front().heuristics->split, mean_of(common_neighbours),
                       mean_of(adamic_adar)};
}

Study run_study(const TrainCommand& command, const Dataset& dataset,
                const std::optional<Model>& initial, Console& console) {
  Study study;
  study.planned_splits = command.all_splits ? dataset.splits : 1;
  study.planned_runs = command.runs.value_or(1);
  study.split_noun = split_noun(command);
  study_split(command, dataset, initial, command.data.load.split_index.value_or(0), study, console);
  DataFlags data = training_data(command);
  while (command.all_splits && ++*data.load.split_index < dataset.splits &&
         !study.result.interrupted) {
    std::optional<Model> model = initial;
    const Dataset next = load_data(data, model ? &*model : nullptr, console);
    study_split(command, next, model, *data.load.split_index, study, console);
  }
  return study;
}

}  // namespace cugat::cli
