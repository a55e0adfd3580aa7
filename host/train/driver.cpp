#include "host/train/driver.h"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>

#include "kernels/base/fail.h"

namespace cugat {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxStreams = 16;
/// Slow epochs are looked at sooner than the polling interval says, so that Ctrl-C is prompt.
constexpr double kMaxSecondsBetweenLooks = 0.1;

/// A session, and the run that it is working on, if any.
struct Worker {
  std::shared_ptr<const Job> job;
  std::unique_ptr<Session> session;
  std::optional<std::size_t> run;
  double first_epoch = 0;
  Clock::time_point started;
};

double epochs_done(const RunState& state, const Session& session) {
  return state.epoch + static_cast<double>(state.step) / session.steps();
}

class Driver {
 public:
  Driver(std::span<const Assignment> assignments, const TrainOptions& options,
         const DriverHooks& hooks)
      : assignments_(assignments), options_(options), hooks_(hooks) {}

  bool run(const Engine& engine, std::size_t run_bytes) {
    const int asked = options_.execution.threads;
    const auto threads = static_cast<std::size_t>(asked != 0 ? asked : omp_get_max_threads());
    // Runs beyond the first may take half of the free memory.
    const std::size_t fit = std::max<std::size_t>(engine.free_bytes() / 2 / run_bytes, 1);
    std::vector<Worker> workers(
        std::min({assignments_.size(), engine.on_cpu() ? threads : kMaxStreams, fit}));
    threads_each_ = static_cast<int>(std::max<std::size_t>(threads / workers.size(), 1));
    for (Worker& worker : workers) begin_next_run(worker);
    if (hooks_.on_start) hooks_.on_start();

    std::vector<std::future<void>> others;
    const std::size_t here = engine.on_cpu() ? 1 : workers.size();
    for (std::size_t index = here; index < workers.size(); ++index) {
      others.push_back(std::async(std::launch::async, &Driver::feed, this,
                                  std::span(workers).subspan(index, 1)));
    }
    feed(std::span(workers).first(here));
    for (std::future<void>& other : others) other.get();
    return cut_short_ || started_runs_ < assignments_.size();
  }

 private:
  void feed(std::span<Worker> workers) try {
    for (Worker& worker : workers) worker.started = Clock::now();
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
      if (stopping_ || started_runs_ == assignments_.size()) return;
      worker.run = started_runs_++;
    }
    const Assignment& assignment = assignments_[*worker.run];
    if (std::shared_ptr<const Job> job = assignment.job(); job != worker.job) {
      worker.session.reset();
      worker.job = std::move(job);
      worker.session = std::make_unique<Session>(*worker.job, threads_each_);
    }
    if (assignment.start != nullptr) {
      worker.session->restore(*assignment.start);
    } else {
      worker.session->start(assignment.seed);
    }
    worker.first_epoch =
        assignment.start != nullptr ? epochs_done(assignment.start->state, *worker.session) : 0;
    worker.started = Clock::now();
  }

  /// Looks at a run, then ends it or gives it more epochs.
  void advance(Worker& worker) {
    Session& session = *worker.session;
    const RunState state = session.look();
    const double done = epochs_done(state, session) - worker.first_epoch;
    const double seconds = std::chrono::duration<double>(Clock::now() - worker.started).count();
    const Look look{*worker.run, *worker.job, session, state, done > 0 ? seconds / done : 0.0};
    if (state.diverged != 0) {
      fail("the loss became NaN or infinite in epoch ", state.epoch, " with seed ", state.seed,
           "; lower the learning rate, or normalise the features");
    }
    const Schedule& schedule = session.schedule();
    const int until_pause = assignments_[look.assignment].pause_epoch - state.epoch;
    const bool whole = schedule.stopped(state) || until_pause <= 0;
    const bool go_on = done == 0 || report(look);
    if (whole || !go_on) {
      hooks_.on_end(look);
      count_end(whole);
      return begin_next_run(worker);
    }
    if (hooks_.on_look) hooks_.on_look(look);

    // The run cannot stop sooner than this, so no epoch is spent in vain.
    const int certain = std::min({options_.poll_interval, until_pause,
                                  schedule.epochs - state.epoch, schedule.patience - state.waited});
    const double prompt = done > 0 ? kMaxSecondsBetweenLooks / look.seconds_per_epoch : 0.0;
    const std::int64_t steps = session.steps();
    // Quick epochs are looked at between them, and slow ones also within.
    session.enqueue_steps(
        prompt >= 1 ? static_cast<int>(std::min<double>(prompt, certain)) * steps - state.step
                    : std::clamp<std::int64_t>(std::llround(prompt * static_cast<double>(steps)), 1,
                                               steps - state.step));
  }

  /// Returns whether to go on.
  bool report(const Look& look) {
    Progress progress{look.state.seed, look.state.epoch, look.state.best_epoch};
    progress.step = look.state.step;
    progress.steps = look.session.steps();
    if (options_.on_progress && look.state.epoch > 0)
      progress.latest = look.session.history(look.state.epoch - 1, 1).front();
    look.job.problem.scale.restore(progress.latest);
    const std::lock_guard lock(mutex_);
    progress.finished_runs = finished_runs_;
    if (options_.on_progress && !stopping_) stopping_ = !options_.on_progress(progress);
    return !stopping_;
  }

  void count_end(bool whole) {
    const std::lock_guard lock(mutex_);
    ++finished_runs_;
    cut_short_ |= !whole;
  }

  std::span<const Assignment> assignments_;
  const TrainOptions& options_;
  const DriverHooks& hooks_;
  int threads_each_ = 1;

  std::mutex mutex_;  // Guards what follows.
  bool stopping_ = false;
  bool cut_short_ = false;
  std::size_t started_runs_ = 0;
  int finished_runs_ = 0;
};

}  // namespace

bool drive(std::span<const Assignment> assignments, const TrainOptions& options,
           const Engine& engine, std::size_t run_bytes, const DriverHooks& hooks) {
  return Driver(assignments, options, hooks).run(engine, run_bytes);
}

}  // namespace cugat
