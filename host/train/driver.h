// Carries out runs side by side. On a GPU they go in cohorts or take a stream each, and one host
// thread keeps them all fed. On the CPU they take a thread each.
#pragma once

#include <limits>
#include <span>

#include "host/train/cohort.h"

namespace cugat {

struct Assignment {
  /// Called when the run's turn comes. Runs that give the same job reuse a session.
  std::function<std::shared_ptr<const Job>()> job;
  std::uint64_t seed = 0;
  const Snapshot* start = nullptr;  ///< Null to start afresh.
  int pause_epoch = std::numeric_limits<int>::max();
};

/// A run between two batches of epochs.
struct Look {
  std::size_t assignment;
  const Job& job;
  Session& session;
  RunState state;
  double seconds_per_epoch;
};

/// What decides how many runs go at once.
struct Footprint {
  std::size_t run_bytes = 0;  ///< The most that one run takes of the device.
  bool shares = false;        ///< Whether every job suits a Cohort.
};

struct DriverHooks {
  /// Once the first sessions exist, and so the memory is known to be there.
  std::function<void()> on_start;
  /// At each look at a run that goes on, and at the last. They may come from several threads at
  /// once.
  std::function<void(const Look&)> on_look, on_end;
};

/// `options` gives the threads, the polling interval and `on_progress`. Returns whether
/// `on_progress` cut any run short.
bool drive(std::span<const Assignment> assignments, const TrainOptions& options,
           const Engine& engine, const Footprint& footprint, const DriverHooks& hooks);

}  // namespace cugat
