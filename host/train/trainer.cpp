// Trains one recipe on its seeds, keeps the checkpoint, and gathers the result.
#include "host/train/trainer.h"

#include <chrono>
#include <map>
#include <mutex>

#include "host/io/atomic_file.h"
#include "host/io/strings.h"
#include "host/model/metrics.h"
#include "host/train/checkpoint.h"
#include "host/train/driver.h"
#include "kernels/base/fail.h"

namespace cugat {
namespace {

class Trainer {
 public:
  /// `checkpoint` says what to record besides the run's state.
  Trainer(std::shared_ptr<const Job> job, Checkpoint checkpoint)
      : job_(std::move(job)), options_(job_->options), checkpoint_(std::move(checkpoint)) {}

  /// The first run goes on from `start`, if that is given.
  TrainResult train(const Snapshot* start) {
    std::vector<Assignment> assignments;
    assignments.reserve(options_.runs);
    for (int run = 0; run < options_.runs; ++run) {
      assignments.push_back(
          {[this] { return job_; }, options_.seed + run, run == 0 ? start : nullptr});
    }
    const DriverHooks hooks{[this] {
                              if (options_.on_start) options_.on_start(job_->device);
                            },
                            [this](const Look& look) { save_if_due(look); },
                            [this](const Look& look) { finish(look); }};
    const bool interrupted =
        drive(assignments, options_, *job_->engine, Session::bytes(*job_), hooks);

    const bool untrained = options_.initial && runs_.at(best_.second).best_epoch == 0;
    TrainResult result{
        .device = job_->device,
        .model = untrained ? job_->untrained_model() : job_->model_with(std::move(best_tensors_)),
        .best_run = best_.second,
        .interrupted = interrupted,
        .notes = job_->notes,
        .warnings = job_->warnings,
        .checkpoint_error = checkpoint_error_};
    if (sole_class_) {
      const std::vector<std::string>& names = result.model.class_names;
      result.warnings.push_back(
          text("the model predicts one class for every node that was held out: ",
               quote(names.empty() ? text(*sole_class_) : names[*sole_class_]),
               options_.recipe.balanced_classes ? "" : "; --class-weights balanced may help"));
    }
    for (auto& [index, run] : runs_) result.runs.push_back(std::move(run));
    return result;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void save_if_due(const Look& look) {
    if (std::chrono::duration<double>(Clock::now() - saved_).count() >= options_.checkpoint_seconds)
      save(look);
  }

  /// A checkpoint that cannot be written must not cost the run its model.
  void save(const Look& look) try {
    if (options_.checkpoint.empty()) return;
    saved_ = Clock::now();
    checkpoint_.snapshot = look.session.snapshot();
    checkpoint_.model = job_->model_with(checkpoint_.snapshot.best);
    save_checkpoint(checkpoint_, options_.checkpoint);
    checkpoint_error_.clear();
  } catch (const Error& error) {
    checkpoint_error_ = error.what();
  }

  void finish(const Look& look) {
    save(look);
    Session& session = look.session;
    const TargetScale& scale = job_->problem.scale;
    Run run{look.state.seed, look.state.best_epoch, session.history(0, look.state.epoch),
            look.seconds_per_epoch};
    for (EpochRecord& record : run.history) scale.restore(record);
    std::optional<Index> sole_class;
    for (const Split split : {Split::validation, Split::test}) {
      if (!job_->has(split)) continue;
      const std::vector<float> logits = session.kept_logits(split);
      const Truth& truth = job_->batch(split).truth;
      (split == Split::test ? run.test : run.validation) = evaluate(logits, truth, scale);
      sole_class = sole_prediction(logits, truth);
    }

    const std::pair rank{-merit(options_.recipe.select, run.history, run.best_epoch),
                         look.assignment};
    const std::lock_guard lock(mutex_);
    if (runs_.empty() || rank < best_) {
      best_ = rank;
      best_tensors_ = session.best();
      sole_class_ = sole_class;
    }
    runs_[look.assignment] = std::move(run);
  }

  std::shared_ptr<const Job> job_;
  const TrainOptions& options_;
  // Only a single run has a checkpoint, so only one thread writes these.
  Checkpoint checkpoint_;
  Clock::time_point saved_ = Clock::now();
  std::string checkpoint_error_;

  std::mutex mutex_;  // Guards what follows.
  std::map<std::size_t, Run> runs_;
  std::pair<double, std::size_t> best_;  ///< The best run's merit, negated, and its number.
  Tensors best_tensors_;
  std::optional<Index> sole_class_;
};

TrainResult train_afresh(const Dataset& dataset, const TrainOptions& options,
                         const Snapshot* start) {
  const auto job = std::make_shared<const Job>(dataset, options);
  Checkpoint checkpoint{.options = options, .scaling = job->scaling};
  if (!options.checkpoint.empty()) checkpoint.data_checksum = checksum(dataset);
  return Trainer(job, std::move(checkpoint)).train(start);
}

TrainResult resume(const Dataset& given, TrainOptions options) {
  Checkpoint checkpoint = load_checkpoint(options.resume);
  if (checkpoint.first_format) options.recipe.select = Selection::both;
  // A later checkpoint of such a run has the same checksum, so that decides and not the format.
  std::optional<Dataset> rounded;
  if (checksum(given) != checkpoint.data_checksum) rounded = without_offsets(given);
  const Dataset& dataset = rounded ? *rounded : given;
  check_continues(checkpoint, options, checksum(dataset));
  checkpoint.options = options;
  const Snapshot start = std::move(checkpoint.snapshot);
  options.initial = checkpoint.model;
  options.recipe.preprocessing = checkpoint.model.preprocessing;
  options.recipe.epochs = std::max(options.recipe.epochs, start.state.epoch);
  const auto job = std::make_shared<const Job>(dataset, options, checkpoint.scaling);
  return Trainer(job, std::move(checkpoint)).train(&start);
}

}  // namespace

double merit(Selection select, const std::vector<EpochRecord>& history, int best_epoch) {
  if (best_epoch == 0) return -std::numeric_limits<double>::infinity();
  const EpochRecord& kept = history[best_epoch - 1];
  if (select == Selection::roc_auc) return kept.val_roc_auc;
  return select == Selection::metric ? kept.val_metric : -kept.val_loss;
}

TrainResult train_from(const Dataset& dataset, const TrainOptions& options, const Snapshot& start) {
  return train_afresh(dataset, options, &start);
}

TrainResult train(const Dataset& dataset, const TrainOptions& options) {
  if (!options.checkpoint.empty()) check_writable(options.checkpoint);
  return options.resume.empty() ? train_afresh(dataset, options, nullptr)
                                : resume(dataset, options);
}

}  // namespace cugat
