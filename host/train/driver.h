// Carries out runs side by side. On a GPU they go in groups or take a stream each, and one host
// thread keeps them all fed. On the CPU they take a thread each.
#pragma once

#include <limits>
#include <span>

#include "host/train/run_group.h"

namespace cugat {

struct RunRequest {
  /// Called when the run's turn comes. Runs that give the same job reuse a session.
  std::function<std::shared_ptr<const Job>()> job;
  std::uint64_t seed = 0;
  const Snapshot* start = nullptr;  ///< Null to start afresh.
  int pause_epoch = std::numeric_limits<int>::max();
};

/// A run between two batches of epochs.
struct RunStatus {
  std::size_t request;
  const Job& job;
  Session& session;
  RunState state;
  double seconds_per_epoch;
};

/// What decides how many runs go at once.
struct Footprint {
  std::size_t run_bytes = 0;  ///< The most that one run takes of the device.
  bool shares = false;        ///< Whether every job suits a RunGroup.
};

struct DriverHooks {
  /// Once the first sessions exist, and so the memory is known to be there.
  std::function<void()> on_start;
  /// At each poll of a run that goes on, and at the last. They may come from several threads at
  /// once.
  std::function<void(const RunStatus&)> on_poll, on_end;
};

/// `options` gives the threads, the polling interval and `on_progress`. Returns whether
/// `on_progress` cut any run short.
bool drive(std::span<const RunRequest> requests, const TrainOptions& options, const Engine& engine,
           const Footprint& footprint, const DriverHooks& hooks);

}  // namespace cugat
