#include "host/train/tuning.h"

#include <algorithm>
#include <cmath>

#include "host/model/device.h"
#include "host/model/names.h"
#include "host/model/preprocess/matching.h"
#include "host/train/checkpoint.h"
#include "host/train/driver.h"
#include "host/train/fitting.h"
#include "host/train/recipe.h"
#include "host/train/trainer.h"
#include "host/train/training_data.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr int kFirstRoundEpochs = 100;
constexpr int kRoundGrowth = 2;
/// These run until they stop by themselves.
constexpr std::size_t kFinalists = 2;

class SuccessiveHalving {
 public:
  SuccessiveHalving(const Dataset& dataset, const TrainOptions& options,
                    const std::vector<Recipe>& recipes)
      : dataset_(dataset),
        options_(options),
        snapshots_(recipes.size()),
        seconds_per_epoch_(recipes.size()) {
    for (const Recipe& recipe : recipes) tuned_.trials.push_back({.recipe = recipe});
    // Every job must fit, and a bad recipe is best refused before any has trained.
    for (std::size_t trial = 0; trial < recipes.size(); ++trial) {
      const Job job(dataset, options_of(trial));
      require_fit(job);
      footprint_ = {std::max(footprint_.run_bytes, job.run_bytes + job.data_bytes),
                    footprint_.shares && job.shares_launches};
    }
    engine_ = open_engine(options.execution, device_);
  }

  Tuned run(const std::function<void(std::size_t)>& on_round) {
    std::vector<Index> left = in_order(static_cast<Index>(tuned_.trials.size()));
    bool interrupted = false;
    for (int epochs = kFirstRoundEpochs;; epochs *= kRoundGrowth) {
      const bool last = left.size() <= kFinalists;
      interrupted = run_round(left, last ? std::numeric_limits<int>::max() : epochs, [&] {
        if (epochs == kFirstRoundEpochs && options_.on_start) options_.on_start(device_);
        if (on_round) on_round(left.size());
      });
      std::ranges::stable_sort(left, std::greater(),
                               [&](Index trial) { return tuned_.trials[trial].score; });
      if (last || interrupted) break;
      left.resize(std::max(ceil_div<std::size_t>(left.size(), 2), kFinalists));
    }
    if (on_round) on_round(0);
    finish(left.front(), interrupted);
    return std::move(tuned_);
  }

 private:
  TrainOptions options_of(std::size_t trial) const {
    TrainOptions options = options_;
    options.recipe = tuned_.trials[trial].recipe;
    options.on_start = nullptr;
    return options;
  }

  /// A job lives only while it is being run, so that memory does not grow with the grid.
  bool run_round(const std::vector<Index>& trials, int until_epoch,
                 const std::function<void()>& on_start) {
    std::vector<RunRequest> requests;
    requests.reserve(trials.size());
    for (const Index trial : trials) {
      requests.push_back(
          {[this, trial] { return std::make_shared<const Job>(dataset_, options_of(trial)); },
           options_.seed, snapshots_[trial] ? &*snapshots_[trial] : nullptr, until_epoch});
    }
    const auto on_end = [&](const RunStatus& status) {
      const Index index = trials[status.request];
      const Snapshot& snapshot = snapshots_[index].emplace(status.session.snapshot());
      Trial& trial = tuned_.trials[index];
      std::vector<EpochRecord> history = snapshot.history;
      for (EpochRecord& record : history) status.job.prepared.scale.restore(record);
      trial.epochs = snapshot.state.epoch;
      trial.score = kept_score(trial.recipe.select, history, snapshot.state.best_epoch);
      if (status.seconds_per_epoch > 0) seconds_per_epoch_[index] = status.seconds_per_epoch;
    };
    return drive(requests, options_, *engine_, footprint_, {on_start, nullptr, on_end});
  }

  /// Tests the winner, and trains it on any further seeds.
  void finish(std::size_t winner, bool interrupted) {
    TrainOptions options = options_of(winner);
    if (interrupted) {
      options.runs = options.ensemble = 1;
      options.on_progress = [](const Progress&) { return false; };
    }
    tuned_.winner = winner;
    tuned_.result = train_from(dataset_, options, *snapshots_[winner]);
    tuned_.result.interrupted |= interrupted;
    tuned_.result.runs.front().seconds_per_epoch = seconds_per_epoch_[winner];
  }

  const Dataset& dataset_;
  const TrainOptions& options_;
  DeviceInfo device_;
  std::unique_ptr<Engine> engine_;
  Footprint footprint_{.shares = true};
  Tuned tuned_;
  std::vector<std::optional<Snapshot>> snapshots_;
  std::vector<double> seconds_per_epoch_;
};

}  // namespace

std::vector<Recipe> tuning_grid(const Recipe& usual, const PredictionTask& task) {
  Recipe freer = usual;
  freer.block_dropout /= 2;
  Recipe wider = usual;
  wider.blocks->width *= 2;
  // In whole tenths, so that the rate that is printed is the rate that was used.
  wider.block_dropout = (std::round(10 * usual.block_dropout) + 2) / 10;
  Recipe shallow = usual;
  task.suit_depth(shallow, task.shallow_depth());

  // Each is tried once more, with what the task has to offer.
  std::vector<Recipe> grid{usual, freer, wider, shallow};
  for (Recipe other : {usual, freer, wider, shallow}) {
    task.vary(other);
    grid.push_back(std::move(other));
  }
  // Where the known labels can be inputs, the grid itself tries them.
  for (Recipe& recipe : grid) recipe.try_label_inputs = false;
  return grid;
}

Tuned tune(const Dataset& given, const TrainOptions& options, const std::vector<Recipe>& recipes,
           const std::function<void(std::size_t)>& on_round) {
  check_checkpoint_file(options);
  const TrainingData data(given, options.initial);
  const Dataset& dataset = data.get();
  if (std::ranges::count(task_for(dataset)->split(), Split::validation) == 0)
    fail("tuning needs validation ", name_of(dataset.level), ", and the data has none");
  std::optional<SuccessiveHalving> search;
  try {
    search.emplace(dataset, options, recipes);
  } catch (const OutOfMemory&) {
    std::vector<Recipe> sampled;
    for (TrainOptions each = options; const Recipe& recipe : recipes) {
      // Trees read no known labels.
      if (dataset.database && recipe.blocks && recipe.blocks->label_inputs) continue;
      each.recipe = recipe;
      if (!fall_back_on_sampling(each, dataset)) throw;
      sampled.push_back(each.recipe);
    }
    if (sampled.empty()) throw;
    search.emplace(dataset, options, sampled);
    if (options.on_sampling) options.on_sampling(sampled.front());
  }
  return search->run(on_round);
}

}  // namespace cugat
