#include "host/train/label_trial.h"

#include <fmt/format.h>
#include <cmath>

#include "cugat/database.h"
#include "host/io/context.h"
#include "host/tasks/prediction_task.h"
#include "host/train/ensemble.h"
#include "host/train/trainer.h"

namespace cugat {
namespace {

/// The trial is left out unless this share of the validation nodes have a training neighbour.
constexpr double kLeastReached = 0.25;

bool are_labels_near(const Dataset& dataset, std::int64_t validation_nodes) {
  if (const auto& database = dataset.database)
    return validation_nodes > 0 && !database->relations.empty();
  std::vector<bool> reached(dataset.nodes());
  const auto follow = [&](Index from, Index to) {
    if (dataset.split[from] == Split::train && dataset.split[to] == Split::validation)
      reached[to] = true;
  };
  for (std::size_t edge = 0; edge < dataset.edges.sources.size(); ++edge) {
    follow(dataset.edges.sources[edge], dataset.edges.targets[edge]);
    follow(dataset.edges.targets[edge], dataset.edges.sources[edge]);
  }
  return static_cast<double>(std::count(reached.begin(), reached.end(), true)) >
         kLeastReached * static_cast<double>(validation_nodes);
}

}  // namespace

TrainResult try_label_inputs(const Dataset& dataset, TrainOptions options, TrainResult plain) {
  Recipe& recipe = options.recipe = plain.recipe;
  const std::unique_ptr<PredictionTask> task = task_for(dataset);
  const std::int64_t judges = task->examples(Split::validation);
  // A run that is too short to stop by itself would judge the two by their first steps.
  if (!recipe.try_label_inputs || !recipe.blocks || recipe.blocks->label_inputs ||
      plain.interrupted || recipe.epochs <= recipe.patience || dataset.level != Level::nodes ||
      (dataset.database && !recipe.fanout.empty()) || !are_labels_near(dataset, judges))
    return plain;

  const bool by_roc_auc = recipe.select == Selection::roc_auc;
  const auto score = [&](const Run& run) {
    return kept_score(by_roc_auc ? Selection::roc_auc : Selection::metric, run.history,
                      run.best_epoch);
  };
  // To win is to gain about one standard error of a score whose best is 1.
  const double without = score(plain.runs.front());
  const double margin = std::sqrt(std::max(1 - without, 0.0) / static_cast<double>(judges));
  const auto wins = [&](const Run& run) { return run.finished && score(run) > without + margin; };

  recipe.try_label_inputs = false;
  recipe.blocks->label_inputs = true;
  options.resume.clear();
  options.on_start = nullptr;
  if (options.on_progress) {
    options.on_progress = [show = options.on_progress](Progress progress) {
      progress.tries_label_inputs = true;
      return show(progress);
    };
  }
  TrainResult rival;
  TrainResult* kept = &plain;
  const auto failure = failure_of([&] {
    TrainOptions first = options;
    first.runs = first.ensemble = 1;
    rival = train_if(dataset, first, wins);
    const bool won = wins(rival.runs.front());
    const std::string scores = fmt::format(
        "the validation {} is {:.4f} with them and {:.4f} without",
        by_roc_auc ? "ROC-AUC" : task->epoch_metric().name, score(rival.runs.front()), without);
    if (won && seed_count(options) > 1 && !rival.interrupted) rival = train(dataset, options);
    plain.interrupted = rival.interrupted;
    if (rival.interrupted && !(won && seed_count(options) == 1)) return;
    if (won) kept = &rival;
    kept->notes.push_back(text(won ? "took" : "did not take", " the known labels as inputs: ",
                               scores, won ? "" : ", which is no clear gain", "; --",
                               won ? "" : "no-", "label-inputs trains once, without this trial"));
  });
  if (failure) kept->notes.push_back("the known labels could not be tried as inputs: " + *failure);
  return std::move(*kept);
}

}  // namespace cugat
