#include "host/api/refit.h"

#include <cmath>

#include "host/data/labels.h"
#include "host/tasks/prediction_task.h"

namespace cugat {
namespace {

/// The members of an ensemble train side by side, so they take the mean of theirs.
int chosen_epochs(const Run& run) {
  if (run.members.empty()) return run.best_epoch;
  double sum = 0;
  for (const Run& member : run.members) sum += member.best_epoch;
  return static_cast<int>(std::lround(sum / static_cast<double>(run.members.size())));
}

}  // namespace

void check_refit(const Dataset& dataset) {
  if (const auto task = task_for(dataset); task->examples(Split::validation) == 0)
    fail("--refit needs validation ", task->words.noun, "s to choose the number of epochs");
}

std::optional<Model> refit(const Settings& settings, const std::optional<Model>& initial,
                           Console& console, FitResult& fit) {
  TrainResult& earlier = fit.training;
  const Run& kept = earlier.runs[earlier.best_run];
  Dataset all = *fit.dataset;
  for (Index item = 0; item < all.items(); ++item) {
    if (is_labelled(all, item)) all.split[item] = Split::train;
  }

  TrainOptions options = settings.train;
  Recipe& recipe = options.recipe = earlier.recipe;
  // Each epoch of the warm-up is kept in turn, so the last one stays.
  recipe.epochs = recipe.warm_up = chosen_epochs(kept);
  recipe.calibrate = recipe.try_label_inputs = false;
  options.seed = kept.seed;
  options.runs = 1;
  options.initial = initial;
  if (initial) options.initial->preprocessing = recipe.preprocessing;
  options.on_progress = [&](const Progress& progress) {
    return console.progress(text("refitting, epoch ", progress.epoch, " of ", recipe.epochs),
                            progress);
  };
  TrainResult result = train(all, options);
  console.end_progress();
  earlier.interrupted = result.interrupted;
  earlier.notes.emplace_back(
      result.interrupted
          ? "the refit was interrupted, so the model is the earlier run's"
          : text("the model was refitted on all labels for ", counted(recipe.epochs, "epoch"),
                 "; every score, and the calibration, is the earlier run's"));
  console.say("note", earlier.notes.back());
  if (result.interrupted) return std::nullopt;
  result.model.calibration = earlier.model.calibration;
  result.model.refitted = true;
  fit.refit_epochs = recipe.epochs;
  return std::move(result.model);
}

}  // namespace cugat
