#include "host/train/driver.h"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <mutex>

#include "host/model/stored_matrix.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxStreams = 16;
constexpr std::size_t kMaxCohorts = 4;
/// More runs go in at least two, so that one keeps the GPU busy while the host looks at the other.
constexpr std::size_t kMaxInOnlyCohort = 8;
/// Slow epochs are looked at sooner than the polling interval says, so that Ctrl-C is prompt.
constexpr double kMaxSecondsBetweenLooks = 0.1;

/// A run that is under way.
struct Seat {
  std::size_t assignment;
  std::size_t member;  ///< Of the cohort.
  double first_epoch = 0;
};

struct Worker {
  std::unique_ptr<Cohort> cohort;
  std::vector<Seat> seats;
  Clock::time_point started;
};

/// The steps that a run could use before the next look, and the most that it may be given.
struct Appetite {
  std::int64_t wanted;
  std::int64_t allowed;
};

double epochs_done(const RunState& state, const Session& session) {
  return state.epoch + static_cast<double>(state.step) / session.steps();
}

class Driver {
 public:
  Driver(std::span<const Assignment> assignments, const TrainOptions& options,
         const DriverHooks& hooks)
      : assignments_(assignments), options_(options), hooks_(hooks) {}

  bool run(const Engine& engine, const Footprint& footprint) {
    const int asked = options_.execution.threads;
    const auto threads = static_cast<std::size_t>(asked != 0 ? asked : omp_get_max_threads());
    // A run outside a cohort may start cuBLAS on each of its two streams.
    const std::size_t run_bytes =
        footprint.run_bytes + (engine.on_cpu() || footprint.shares ? 0 : 2 * kLibraryBytes);
    // Runs beyond the first may take half of the free memory.
    const std::size_t fit = std::max<std::size_t>(engine.free_bytes() / 2 / run_bytes, 1);
    const std::size_t places = engine.on_cpu()    ? threads
                               : footprint.shares ? kMaxCohorts * kMaxModels
                                                  : kMaxStreams;
    const std::size_t at_once = std::min({assignments_.size(), places, fit});
    const std::size_t cohorts =
        std::max<std::size_t>(ceil_div(at_once, kMaxModels), at_once > kMaxInOnlyCohort ? 2 : 1);
    std::vector<Worker> workers(footprint.shares ? cohorts : at_once);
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
    return cut_short_ || started_runs_ < assignments_.size();
  }

 private:
  void feed(std::span<Worker> workers) try {
    for (Worker& worker : workers) worker.started = Clock::now();
    while (std::ranges::any_of(workers, [](const Worker& each) { return !each.seats.empty(); })) {
      for (Worker& worker : workers) {
        if (!worker.seats.empty()) advance(worker);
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
      count = stopping_ ? 0 : std::min(runs_each_, assignments_.size() - first);
      started_runs_ += count;
    }
    if (count == 0) return;
    Cohort::Jobs jobs;
    jobs.reserve(count);
    for (const Assignment& assignment : assignments_.subspan(first, count))
      jobs.push_back(assignment.job());
    if (!worker.cohort || jobs != worker.cohort->jobs()) {
      worker.cohort.reset();
      worker.cohort = std::make_unique<Cohort>(std::move(jobs), threads_each_);
    }
    for (std::size_t member = 0; member < count; ++member) {
      const Assignment& assignment = assignments_[first + member];
      Session& session = worker.cohort->session(member);
      Seat& seat = worker.seats.emplace_back(Seat{first + member, member});
      if (assignment.start != nullptr) {
        session.restore(*assignment.start);
        seat.first_epoch = epochs_done(assignment.start->state, session);
      } else {
        session.start(assignment.seed);
      }
    }
    worker.started = Clock::now();
  }

  /// Looks at a cohort's runs, and gives more epochs to those that go on. A run that stops within
  /// them is not changed by the rest.
  void advance(Worker& worker) {
    Appetite together{0, std::numeric_limits<std::int64_t>::max()};
    std::vector<std::size_t> members;
    for (const Seat& seat : std::exchange(worker.seats, {})) {
      const std::optional<Appetite> appetite = look_at(worker, seat);
      if (!appetite) continue;
      together = {std::max(together.wanted, appetite->wanted),
                  std::min(together.allowed, appetite->allowed)};
      worker.seats.push_back(seat);
      members.push_back(seat.member);
    }
    if (members.empty()) return begin_next_runs(worker);
    worker.cohort->enqueue_steps(members, std::min(together.wanted, together.allowed));
  }

  /// Unset if it has ended the run.
  std::optional<Appetite> look_at(Worker& worker, const Seat& seat) {
    Session& session = worker.cohort->session(seat.member);
    const RunState state = session.look();
    const double done = epochs_done(state, session) - seat.first_epoch;
    const double seconds = std::chrono::duration<double>(Clock::now() - worker.started).count();
    const Look look{seat.assignment, *worker.cohort->jobs()[seat.member], session, state,
                    done > 0 ? seconds / done : 0.0};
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
      return std::nullopt;
    }
    if (hooks_.on_look) hooks_.on_look(look);

    // The run cannot stop sooner than this, so no epoch is spent in vain.
    const int certain = std::min(
        {options_.poll_interval, schedule.epochs - state.epoch, schedule.patience - state.waited});
    const double prompt = done > 0 ? kMaxSecondsBetweenLooks / look.seconds_per_epoch : 0.0;
    const std::int64_t steps = session.steps();
    // Quick epochs are looked at between them, and slow ones also within.
    return Appetite{
        prompt >= 1 ? static_cast<int>(std::min<double>(prompt, certain)) * steps - state.step
                    : std::clamp<std::int64_t>(std::llround(prompt * static_cast<double>(steps)), 1,
                                               steps - state.step),
        until_pause * steps - state.step};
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
  std::size_t runs_each_ = 1;

  std::mutex mutex_;  // Guards what follows.
  bool stopping_ = false;
  bool cut_short_ = false;
  std::size_t started_runs_ = 0;
  int finished_runs_ = 0;
};

}  // namespace

bool drive(std::span<const Assignment> assignments, const TrainOptions& options,
           const Engine& engine, const Footprint& footprint, const DriverHooks& hooks) {
  return Driver(assignments, options, hooks).run(engine, footprint);
}

}  // namespace cugat
