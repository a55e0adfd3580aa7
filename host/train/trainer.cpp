// Drives runs to their end. Concurrent runs take a stream each on a GPU, where one host thread
// keeps them all fed, and a thread each on the CPU.
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <map>
#include <mutex>

#include "host/io/atomic_file.h"
#include "host/train/checkpoint.h"
#include "kernels/base/fail.h"

namespace cugat {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMaxStreams = 16;
/// Slow epochs are looked at sooner than the polling interval says, so that Ctrl-C is prompt.
constexpr double kMaxSecondsBetweenLooks = 0.1;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// A session, and the run that it is working on, if any.
struct Worker {
  std::unique_ptr<Session> session;
  std::optional<int> run;
  int first_epoch = 0;
  Clock::time_point started;
  Clock::time_point saved;
};

class Trainer {
 public:
  /// `checkpoint` says what to record besides the run's state; with `resume`, the run starts from
  /// its snapshot.
  Trainer(const Job& job, Checkpoint checkpoint, bool resume)
      : job_(job), options_(job.options), checkpoint_(std::move(checkpoint)), resume_(resume) {}

  TrainResult train() {
    std::vector<Worker> workers = make_workers();
    if (options_.on_start) options_.on_start(job_.device);
    std::vector<std::future<void>> threads;
    const std::size_t here = on_cpu() ? 1 : workers.size();
    for (std::size_t index = here; index < workers.size(); ++index) {
      threads.push_back(std::async(std::launch::async, &Trainer::drive, this,
                                   std::span(workers).subspan(index, 1)));
    }
    drive(std::span(workers).first(here));
    for (std::future<void>& thread : threads) thread.get();

    TrainResult result{.device = job_.device,
                       .model = job_.model_with(std::move(best_layers_)),
                       .best_run = static_cast<std::size_t>(best_.second),
                       .interrupted = cut_short_ || started_runs_ < options_.runs,
                       .notes = job_.notes};
    for (auto& [index, run] : runs_) result.runs.push_back(std::move(run));
    return result;
  }

 private:
  bool on_cpu() const { return options_.execution.device == Device::cpu; }

  std::vector<Worker> make_workers() const {
    const int asked = options_.execution.threads;
    const int threads = asked != 0 ? asked : omp_get_max_threads();
    // Runs beyond the first may take half of the free memory.
    const std::size_t fit = job_.engine->free_bytes() / 2 / Session::bytes(job_);
    const int count = std::min({options_.runs, on_cpu() ? threads : kMaxStreams,
                                static_cast<int>(std::clamp<std::size_t>(fit, 1, 1024))});
    std::vector<Worker> workers(count);
    for (Worker& worker : workers) {
      worker.session = std::make_unique<Session>(job_, std::max(threads / count, 1));
    }
    return workers;
  }

  void drive(std::span<Worker> workers) try {
    for (Worker& worker : workers) begin_next_run(worker);
    while (std::ranges::any_of(workers, [](const Worker& each) { return each.run.has_value(); })) {
      for (Worker& worker : workers) {
        if (worker.run) advance(worker);
      }
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    throw;
  }

  void begin_next_run(Worker& worker) {
    {
      const std::lock_guard lock(mutex_);
      worker.run.reset();
      if (stopping_ || started_runs_ == options_.runs) return;
      worker.run = started_runs_++;
    }
    if (resume_) {
      worker.session->restore(checkpoint_.snapshot);
    } else {
      worker.session->start(options_.seed + *worker.run);
    }
    worker.first_epoch = resume_ ? checkpoint_.snapshot.state.epoch : 0;
    worker.started = worker.saved = Clock::now();
  }

  /// Looks at a run, then ends it or gives it more epochs.
  void advance(Worker& worker) {
    Session& session = *worker.session;
    const RunState state = session.look();
    const int done = state.epoch - worker.first_epoch;
    const double seconds_per_epoch = done > 0 ? seconds_since(worker.started) / done : 0.0;
    if (state.diverged != 0) {
      fail("the loss became NaN or infinite in epoch ", state.epoch, " with seed ", state.seed,
           "; lower the learning rate, or normalise the features");
    }
    const bool go_on = done == 0 || report(session, state);
    const bool stopped = session.schedule().stopped(state);
    if (stopped || !go_on) {
      save(worker);
      finish(worker, state, seconds_per_epoch, stopped);
      return begin_next_run(worker);
    }
    if (seconds_since(worker.saved) >= options_.checkpoint_seconds) save(worker);

    // The run cannot stop sooner than this, so no epoch is spent in vain.
    const int certain = std::min({options_.poll_interval, options_.recipe.epochs - state.epoch,
                                  options_.recipe.patience - state.waited});
    const double prompt = done > 0 ? kMaxSecondsBetweenLooks / seconds_per_epoch : 1.0;
    session.enqueue_epochs(static_cast<int>(std::clamp<double>(prompt, 1, certain)));
  }

  /// Returns whether to go on.
  bool report(Session& session, const RunState& state) {
    Progress progress{state.seed, state.epoch, state.best_epoch};
    if (options_.on_progress) progress.latest = session.history(state.epoch - 1, 1).front();
    job_.target_scale.restore(progress.latest);
    const std::lock_guard lock(mutex_);
    progress.finished_runs = static_cast<int>(runs_.size());
    if (options_.on_progress && !stopping_) stopping_ = !options_.on_progress(progress);
    return !stopping_;
  }

  void save(Worker& worker) {
    if (options_.checkpoint.empty()) return;
    checkpoint_.snapshot = worker.session->snapshot();
    checkpoint_.model = job_.model_with(checkpoint_.snapshot.best);
    save_checkpoint(checkpoint_, options_.checkpoint);
    worker.saved = Clock::now();
  }

  void finish(const Worker& worker, const RunState& state, double seconds_per_epoch, bool whole) {
    Session& session = *worker.session;
    Run run{state.seed, state.best_epoch, session.history(0, state.epoch), seconds_per_epoch,
            session.test()};
    for (EpochRecord& record : run.history) job_.target_scale.restore(record);
    if (run.test) job_.target_scale.restore(*run.test);
    const std::pair rank{run.best_epoch > 0 ? run.history[run.best_epoch - 1].val_loss : INFINITY,
                         *worker.run};
    const std::lock_guard lock(mutex_);
    if (runs_.empty() || rank < best_) {
      best_ = rank;
      best_layers_ = session.best();
    }
    runs_[*worker.run] = std::move(run);
    cut_short_ |= !whole;
  }

  const Job& job_;
  const TrainOptions& options_;
  Checkpoint checkpoint_;
  bool resume_;

  std::mutex mutex_;  // Guards what follows.
  bool stopping_ = false;
  bool cut_short_ = false;
  int started_runs_ = 0;
  std::map<int, Run> runs_;
  std::pair<float, int> best_;  ///< The validation loss of the best run, and its number.
  std::vector<Layer> best_layers_;
};

}  // namespace

TrainResult train(const Dataset& dataset, const TrainOptions& options) {
  const bool resume = !options.resume.empty();
  if (!options.checkpoint.empty()) check_writable(options.checkpoint);
  const std::uint32_t data = resume || !options.checkpoint.empty() ? checksum(dataset) : 0;
  Checkpoint checkpoint{.scaled_targets = !options.initial, .data_checksum = data};
  TrainOptions effective = options;
  if (resume) {
    checkpoint = load_checkpoint(options.resume);
    check_continues(checkpoint, options, data);
    effective.initial = checkpoint.model;
    effective.recipe.preprocessing = checkpoint.model.preprocessing;
    effective.recipe.epochs = std::max(options.recipe.epochs, checkpoint.snapshot.state.epoch);
  }
  checkpoint.options = options;
  const Job job(dataset, effective, checkpoint.scaled_targets);
  return Trainer(job, std::move(checkpoint), resume).train();
}

}  // namespace cugat
