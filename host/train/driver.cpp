#include "host/train/driver.h"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>

#include "host/batches/stored_matrix.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxStreams = 16;
constexpr std::size_t kMaxGroups = 4;
/// More runs go in at least two, so that one keeps the GPU busy while the host looks at the other.
constexpr std::size_t kMaxInOnlyGroup = 8;
/// Slow epochs are looked at sooner than the polling interval says, so that Ctrl-C is prompt.
constexpr double kMaxSecondsBetweenPolls = 0.1;

/// A run that is under way.
struct ActiveRun {
  std::size_t request;
  std::size_t member;  ///< Of the group.
  double first_epoch = 0;
};

struct Worker {
  std::unique_ptr<RunGroup> group;
  std::vector<ActiveRun> runs;
  Clock::time_point started;
};

/// The steps that a run could use before the next poll, and the most that it may be given.
struct StepBudget {
  std::int64_t wanted;
  std::int64_t allowed;
};

double epochs_done(const RunState& state, const Session& session) {
  return state.epoch + static_cast<double>(state.step) / session.steps();
}

class Driver {
 public:
  Driver(std::span<const RunRequest> requests, const TrainOptions& options,
         const DriverHooks& hooks)
      : requests_(requests), options_(options), hooks_(hooks) {}

  bool run(const Engine& engine, const Footprint& footprint) {
    const int asked = options_.execution.threads;
    const auto threads = static_cast<std::size_t>(asked != 0 ? asked : omp_get_max_threads());
    // A run outside a group may start cuBLAS on each of its two streams.
    const std::size_t run_bytes =
        footprint.run_bytes + (engine.on_cpu() || footprint.shares ? 0 : 2 * kLibraryBytes);
    // Runs beyond the first may take half of the free memory.
    const std::size_t fit = std::max<std::size_t>(engine.free_bytes() / 2 / run_bytes, 1);
    const std::size_t places = engine.on_cpu()    ? threads
                               : footprint.shares ? kMaxGroups * kMaxModels
                                                  : kMaxStreams;
    const std::size_t at_once = std::min({requests_.size(), places, fit});
    const std::size_t groups =
        std::max<std::size_t>(ceil_div(at_once, kMaxModels), at_once > kMaxInOnlyGroup ? 2 : 1);
    std::vector<Worker> workers(footprint.shares ? groups : at_once);
    runs_each_ = ceil_div(at_once, workers.size());
    threads_each_ = static_cast<int>(std::max<std::size_t>(threads / workers.size(), 1));
    for (Worker& worker : workers) begin_next_runs(worker);
    if (hooks_.on_start) hooks_.on_start();

    std::vector<std::future<void>> others;
    const std::size_t here = engine.on_cpu() ? 1 : workers.size();
    for (std::size_t index = here; index < workers.size(); ++index) {
      others.push_back(std::async(std::launch::async, &Driver::feed, this,
                                  std::span(workers).subspan(index, 1)));
    }
    feed(std::span(workers).first(here));
    for (std::future<void>& other : others) other.get();
    return cut_short_ || started_runs_ < requests_.size();
  }

 private:
  void feed(std::span<Worker> workers) try {
    for (Worker& worker : workers) worker.started = Clock::now();
    while (std::ranges::any_of(workers, [](const Worker& each) { return !each.runs.empty(); })) {
      for (Worker& worker : workers) {
        if (!worker.runs.empty()) advance(worker);
      }
    }
  } catch (...) {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    throw;
  }

  void begin_next_runs(Worker& worker) {
    std::size_t first = 0, count = 0;
    {
      const std::lock_guard lock(mutex_);
      first = started_runs_;
      count = stopping_ ? 0 : std::min(runs_each_, requests_.size() - first);
      started_runs_ += count;
    }
    if (count == 0) return;
    RunGroup::Jobs jobs;
    jobs.reserve(count);
    for (const RunRequest& request : requests_.subspan(first, count)) jobs.push_back(request.job());
    if (!worker.group || jobs != worker.group->jobs()) {
      worker.group.reset();
      worker.group = std::make_unique<RunGroup>(std::move(jobs), threads_each_);
    }
    for (std::size_t member = 0; member < count; ++member) {
      const RunRequest& request = requests_[first + member];
      Session& session = worker.group->session(member);
      ActiveRun& active = worker.runs.emplace_back(ActiveRun{first + member, member});
      if (request.start != nullptr) {
        session.restore(*request.start);
        active.first_epoch = epochs_done(request.start->state, session);
      } else {
        session.start(request.seed);
      }
    }
    worker.started = Clock::now();
  }

  /// Looks at a group's runs, and gives more epochs to those that go on. A run that stops within
  /// them is not changed by the rest.
  void advance(Worker& worker) {
    StepBudget together{0, std::numeric_limits<std::int64_t>::max()};
    std::vector<std::size_t> members;
    for (const ActiveRun& active : std::exchange(worker.runs, {})) {
      const std::optional<StepBudget> budget = poll(worker, active);
      if (!budget) continue;
      together = {std::max(together.wanted, budget->wanted),
                  std::min(together.allowed, budget->allowed)};
      worker.runs.push_back(active);
      members.push_back(active.member);
    }
    if (members.empty()) return begin_next_runs(worker);
    worker.group->enqueue_steps(members, std::min(together.wanted, together.allowed));
  }

  /// Unset if it has ended the run.
  std::optional<StepBudget> poll(Worker& worker, const ActiveRun& active) {
    Session& session = worker.group->session(active.member);
    const RunState state = session.state();
    const double done = epochs_done(state, session) - active.first_epoch;
    const double seconds = std::chrono::duration<double>(Clock::now() - worker.started).count();
    const RunStatus status{active.request, *worker.group->jobs()[active.member], session, state,
                           done > 0 ? seconds / done : 0.0};
    if (state.diverged != 0) {
      fail("the loss became NaN or infinite in epoch ", state.epoch, " with seed ", state.seed,
           "; lower the learning rate, or normalise the features");
    }
    const Schedule& schedule = session.schedule();
    const int until_pause = requests_[status.request].pause_epoch - state.epoch;
    const bool whole = schedule.stopped(state) || until_pause <= 0;
    const bool go_on = done == 0 || report(status);
    if (whole || !go_on) {
      hooks_.on_end(status);
      count_end(whole);
      return std::nullopt;
    }
    if (hooks_.on_poll) hooks_.on_poll(status);

    // The run cannot stop sooner than this, so no epoch is spent in vain.
    const int certain = std::min(
        {options_.poll_interval, schedule.epochs - state.epoch, schedule.patience - state.waited});
    const double prompt = done > 0 ? kMaxSecondsBetweenPolls / status.seconds_per_epoch : 0.0;
    const std::int64_t steps = session.steps();
    // Quick epochs are looked at between them, and slow ones also within.
    return StepBudget{
        prompt >= 1 ? static_cast<int>(std::min<double>(prompt, certain)) * steps - state.step
                    : std::clamp<std::int64_t>(std::llround(prompt * static_cast<double>(steps)), 1,
                                               steps - state.step),
        until_pause * steps - state.step};
  }

  /// Returns whether to go on.
  bool report(const RunStatus& status) {
    Progress progress{status.state.seed, status.state.epoch, status.state.best_epoch};
    progress.step = status.state.step;
    progress.steps = status.session.steps();
    if (options_.on_progress && status.state.epoch > 0)
      progress.latest = status.session.history(status.state.epoch - 1, 1).front();
    status.job.prepared.scale.restore(progress.latest);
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

  std::span<const RunRequest> requests_;
  const TrainOptions& options_;
  const DriverHooks& hooks_;
  int threads_each_ = 1;
  std::size_t runs_each_ = 1;

  std::mutex mutex_;  // Guards what follows.
  bool stopping_ = false;
  bool cut_short_ = false;
  std::size_t started_runs_ = 0;
  int finished_runs_ = 0;
};

}  // namespace

bool drive(std::span<const RunRequest> requests, const TrainOptions& options, const Engine& engine,
           const Footprint& footprint, const DriverHooks& hooks) {
  return Driver(requests, options, hooks).run(engine, footprint);
}

}  // namespace cugat
