// Trains one recipe on its seeds, keeps the checkpoint, and gathers the result.
#include "host/train/trainer.h"

#include <chrono>
#include <map>
#include <mutex>
#include <tuple>

#include "host/config/presets.h"
#include "host/infer/predictor.h"
#include "host/io/context.h"
#include "host/io/strings.h"
#include "host/tasks/calibration.h"
#include "host/tasks/metrics.h"
#include "host/train/checkpoint.h"
#include "host/train/driver.h"
#include "host/train/ensemble.h"
#include "host/train/fitting.h"
#include "host/train/label_trial.h"
#include "host/train/recipe.h"
#include "host/train/training_data.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// A batch is made no smaller than this to fit.
constexpr Index kLeastBatch = 64;
/// Finished runs are tested together at the end, unless their models take more than this.
constexpr std::size_t kMaxUntestedFloats = 1 << 26;

class Trainer {
 public:
  /// `checkpoint` says what to record besides the run's state.
  Trainer(const Dataset& dataset, std::shared_ptr<const Job> job, Checkpoint checkpoint,
          RunTest is_kept = {})
      : dataset_(dataset),
        job_(std::move(job)),
        options_(job_->options),
        is_kept_(std::move(is_kept)),
        checkpoint_(std::move(checkpoint)) {}

  /// The first run goes on from `start`, if that is given.
  TrainResult train(const Snapshot* start) {
    std::vector<RunRequest> requests;
    const int seeds = seed_count(options_);
    requests.reserve(seeds);
    for (int run = 0; run < seeds; ++run) {
      requests.push_back(
          {[this] { return job_; }, options_.seed + run, run == 0 ? start : nullptr});
    }
    const DriverHooks hooks{[this] {
                              if (options_.on_start) options_.on_start(job_->device);
                            },
                            [this](const RunStatus& status) { save_if_due(status); },
                            [this](const RunStatus& status) { finish(status); }};
    const Footprint footprint{job_->run_bytes, seeds > 1 && job_->shares_launches};
    const bool interrupted = drive(requests, options_, *job_->engine, footprint, hooks);
    while (!waiting_.empty()) keep(waiting_.begin()->first);

    // A run that was cut short would pass for a whole one in a mean.
    const std::size_t best = std::get<2>(best_);
    std::erase_if(runs_,
                  [&](const auto& run) { return !run.second.finished && run.first != best; });
    std::erase_if(untested_, [&](const auto& run) { return !runs_.contains(run.first); });
    TrainResult result{
        .device = job_->device,
        .best_run = static_cast<std::size_t>(std::distance(runs_.begin(), runs_.find(best))),
        .interrupted = interrupted,
        .notes = job_->notes,
        .warnings = job_->warnings,
        .recipe = checkpoint_.options.recipe};
    const std::string noun = job_->task->words.noun;
    job_.reset();  // The tests need its memory.
    // That of a sampled graph is too slow for one who has asked to stop.
    if (!interrupted || options_.recipe.fanout.empty()) {
      if (const auto failure = failure_of([&] { test_models(options_.on_testing); }))
        result.warnings.push_back("the model could not be tested: " + *failure);
    }
    result.model = std::move(best_model_);
    save_calibration(result.model.calibration);
    result.checkpoint_error = checkpoint_error_;
    if (sole_class_) {
      const std::vector<std::string>& names = result.model.class_names;
      result.warnings.push_back(
          text("the model predicts one class for every ", noun, " that it was tested on: ",
               quote(names.empty() ? text(*sole_class_) : names[*sole_class_]),
               options_.recipe.balanced_classes ? "" : "; --class-weights balanced may help"));
    }
    for (auto& [index, run] : runs_) result.runs.push_back(std::move(run));
    return result;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void save_if_due(const RunStatus& status) {
    const double waited = std::chrono::duration<double>(Clock::now() - saved_).count();
    if (!is_kept_ && waited >= options_.checkpoint_seconds) save(status);
  }

  void save(const RunStatus& status) {
    if (options_.checkpoint.empty()) return;
    saved_ = Clock::now();
    const auto failure = failure_of([&] {
      checkpoint_.tuning = job_->engine->tuning();
      checkpoint_.snapshot = status.session.snapshot();
      checkpoint_.model = job_->model_with(checkpoint_.snapshot.best);
      save_checkpoint(checkpoint_, options_.checkpoint);
    });
    checkpoint_error_ = failure.value_or("");
  }

  /// The last checkpoint is to predict as the saved model does.
  void save_calibration(const Calibration& calibration) {
    if (checkpoint_.model.tensors.empty() || options_.checkpoint.empty() ||
        calibration == checkpoint_.model.calibration)
      return;
    checkpoint_.model.calibration = calibration;
    if (const auto failure = failure_of([&] { save_checkpoint(checkpoint_, options_.checkpoint); }))
      checkpoint_error_ = *failure;
  }

  void finish(const RunStatus& status) {
    Session& session = status.session;
    const TargetScale& scale = job_->prepared.scale;
    Run run{status.state.seed, status.state.best_epoch, session.history(0, status.state.epoch),
            status.seconds_per_epoch};
    const bool whole = run.finished = session.schedule().stopped(status.state);
    for (EpochRecord& record : run.history) scale.restore(record);
    if (!is_kept_ || is_kept_(run)) save(status);
    // Within its first epoch a run has kept nothing, but it has learned.
    const bool begun = status.state.best_epoch == 0 && status.state.step > 0;
    const bool untrained = options_.initial && status.state.best_epoch == 0 && !begun;
    Model model = untrained ? job_->untrained_model()
                            : job_->model_with(begun ? session.parameters() : session.best());
    const double score = kept_score(options_.recipe.select, run.history, run.best_epoch);
    const std::size_t index = status.request / options_.ensemble;
    const std::lock_guard lock(mutex_);
    std::vector<KeptRun>& members = waiting_[index];
    members.push_back({std::move(run), std::move(model), score});
    if (std::ssize(members) == options_.ensemble) keep(index);
    if (whole && untested_.size() > 1) test_early();
  }

  /// Makes one run of the seeds that wait for it.
  void keep(std::size_t index) {
    auto [run, model, score] =
        join_runs(std::move(waiting_.extract(index).mapped()), options_.ensemble);
    const std::tuple rank{!run.finished, -score, index};
    untested_[index] = model;
    if (runs_.empty() || rank < best_) {
      best_ = rank;
      best_model_ = std::move(model);
      sole_class_.reset();
    }
    runs_[index] = std::move(run);
  }

  /// Keeps the models of very many runs from filling the host's memory. After a failure they wait
  /// for the end, when the job's memory is free.
  void test_early() {
    const std::size_t floats = untested_.size() * options_.ensemble * job_->network.tensors.size();
    if (tests_early_ && floats > kMaxUntestedFloats)
      tests_early_ = !failure_of([&] { test_models(nullptr); });
  }

  void test_models(const std::function<void(std::int64_t, std::int64_t)>& on_progress) {
    const PredictOptions options{.execution = options_.execution, .on_progress = on_progress};
    Predictor predictor(dataset_, options, ShownLabels::training);
    const auto test = [&](Model& model, Run& run) {
      Prediction prediction = predictor.calibrating(model, options_.recipe);
      run.validation = prediction.validation;
      run.test = prediction.test;
      run.validation_unseen = prediction.validation_unseen;
      run.test_unseen = prediction.test_unseen;
      return prediction;
    };
    for (; !untested_.empty(); untested_.erase(untested_.begin())) {
      auto& [index, model] = *untested_.begin();
      Run& run = runs_[index];
      const Prediction prediction = test(model, run);
      if (index == std::get<2>(best_)) best_model_.calibration = model.calibration;
      for (std::size_t member = 0; member < run.members.size(); ++member) {
        Model alone = member_alone(model, member);
        test(alone, run.members[member]);
      }
      if (index != std::get<2>(best_) || prediction.labels.empty()) continue;
      const std::vector<Index> held_out =
          items_in(dataset_, prediction.test ? Split::test : Split::validation);
      sole_class_ = sole_prediction(
          margins_of(rows_of(prediction.logits, prediction.outputs, held_out),
                     prediction.thresholds),
          {Task::classes, prediction.outputs, rows_of(prediction.labels, 1, held_out)});
    }
  }

  const Dataset& dataset_;
  std::shared_ptr<const Job> job_;
  TrainOptions options_;
  RunTest is_kept_;
  // Only a single run has a checkpoint, so only one thread writes these.
  Checkpoint checkpoint_;
  Clock::time_point saved_ = Clock::now();
  std::string checkpoint_error_;

  std::mutex mutex_;  // Guards what follows.
  /// By run, the seeds that have ended before the rest of their ensemble.
  std::map<std::size_t, std::vector<KeptRun>> waiting_;
  std::map<std::size_t, Run> runs_;
  /// Of the best run: whether it was cut short, its score negated, and its number.
  std::tuple<bool, double, std::size_t> best_;
  Model best_model_;
  std::map<std::size_t, Model> untested_;
  bool tests_early_ = options_.recipe.fanout.empty();  ///< A sampled graph's test is too slow.
  std::optional<Index> sole_class_;
};

/// Gives the options a fan-out if the whole graph does not fit. If sampling is no help, the first
/// error stands.
std::shared_ptr<const Job> fitting_job(const Dataset& dataset, TrainOptions& options) {
  const auto make = [&] {
    auto job = std::make_shared<const Job>(dataset, options);
    require_fit(*job);
    return job;
  };
  try {
    return make();
  } catch (const OutOfMemory& whole) {
    if (!fall_back_on_sampling(options, dataset)) throw;
    const bool size_is_open = options.recipe.batch_size == 0;
    for (Index& size = options.recipe.batch_size;;
         size = batch_size_of(options.recipe, dataset.level) / 4) {
      try {
        std::shared_ptr<const Job> job = make();
        if (options.on_sampling) options.on_sampling(options.recipe);
        return job;
      } catch (const OutOfMemory&) {
        if (!size_is_open || batch_size_of(options.recipe, dataset.level) <= kLeastBatch)
          throw whole;
      }
    }
  }
}

TrainResult train_afresh(const Dataset& dataset, TrainOptions options, const Snapshot* start,
                         const RunTest& is_kept = {}) {
  Recipe& recipe = options.recipe;
  const Decoder decoder = options.initial ? options.initial->readout.decoder : recipe.decoder;
  if (recipe.select == Selection::lists && dataset.level == Level::links && decoder == Decoder::dot)
    recipe.select = Selection::roc_auc;
  const bool asked_to_sample = !options.recipe.fanout.empty();
  std::shared_ptr<const Job> job = fitting_job(dataset, options);
  Checkpoint checkpoint{.options = options, .continuation = {!job->prepared.node_order.empty()}};
  if (!options.checkpoint.empty()) checkpoint.data_checksum = checksum(dataset);
  Trainer trainer(dataset, std::move(job), std::move(checkpoint), is_kept);
  TrainResult result = trainer.train(start);
  if (!asked_to_sample && !options.recipe.fanout.empty() && !options.on_sampling)
    result.notes.emplace_back(
        "the whole graph does not fit in the device's memory, so each step samples it");
  return result;
}

TrainResult resume(const Dataset& loaded, TrainOptions options) {
  Checkpoint checkpoint = load_checkpoint(options.resume);
  const TrainingData data(loaded, checkpoint.model, checkpoint.model.draws_by_id);
  const Dataset& given = data.get();
  set_values(checkpoint.imposed, options);
  if (const Recipe& held = checkpoint.options.recipe;
      !held.fanout.empty() && fall_back_on_sampling(options, given))
    options.recipe.batch_size = held.batch_size;
  // A later checkpoint of such a run has the same checksum, so that decides and not the format.
  std::optional<Dataset> rounded;
  if (checksum(given) != checkpoint.data_checksum) rounded = without_offsets(given);
  const Dataset& dataset = rounded ? *rounded : given;
  check_continues(checkpoint, options, checksum(dataset));
  options.execution = continuing(checkpoint, options.execution);
  checkpoint.options = options;
  const Snapshot start = std::move(checkpoint.snapshot);
  options.initial = checkpoint.model;
  options.recipe.preprocessing = checkpoint.model.preprocessing;
  options.recipe.epochs = std::max(options.recipe.epochs, start.state.epoch);
  auto job = std::make_shared<const Job>(dataset, options, checkpoint.continuation);
  return Trainer(dataset, std::move(job), std::move(checkpoint)).train(&start);
}

}  // namespace

double kept_score(Selection select, const std::vector<EpochRecord>& history, int best_epoch) {
  if (best_epoch == 0) return -std::numeric_limits<double>::infinity();
  const EpochRecord& kept = history[best_epoch - 1];
  const bool by_loss = select == Selection::both || select == Selection::loss;
  return by_loss ? -kept.val_loss : score_of(select, kept);
}

TrainResult train_from(const Dataset& dataset, const TrainOptions& options, const Snapshot& start) {
  return train_afresh(dataset, options, &start);
}

TrainResult train_if(const Dataset& dataset, const TrainOptions& options, const RunTest& is_kept) {
  return train_afresh(TrainingData(dataset, options.initial).get(), options, nullptr, is_kept);
}

TrainResult train(const Dataset& dataset, const TrainOptions& options) {
  check_checkpoint_file(options);
  TrainOptions first = options;
  first.recipe.try_label_inputs &= !options.initial;  // That model decides what is read.
  return try_label_inputs(
      dataset, options,
      options.resume.empty() ? train_if(dataset, first, {}) : resume(dataset, first));
}

}  // namespace cugat
