// Chooses the variants for the card at hand, and stores them in the user's cache.
//
// All that uses the GPU happens in child processes, so the caller must keep the rules of child.h.
#pragma once

#include "host/autotune/trial.h"

namespace cugat::autotune {

struct Gpu {
  Card card;
  std::size_t free_bytes = 0;
};

/// Throws Error, saying why, if there is no usable GPU.
Gpu find_gpu();

/// Where store() writes, with its folder made. Throws Error if that cannot be written.
std::filesystem::path writable_tuning_path(const Card& card);

struct Search {
  std::vector<Workload> workloads;
  int pairs = 9;  ///< Pairs of timed samples on each workload. With 0, nothing is timed or chosen.
  /// The seconds for each child. If unset, four times what the plain path took, and at least 10.
  std::optional<double> time_limit;
  std::optional<LaunchShapes> shapes;  ///< If set, these are tried, and no others are sought.
  std::function<void(const std::string& name)> on_start;
  std::function<void(const Finding&)> on_finding;
};

/// The usual workloads. The emulated device is not timed, since its times say nothing of a GPU.
Search usual_search(const Gpu& gpu);

struct Choice {
  std::vector<Finding> findings;  ///< One for each of kVariants, then each try of the winners.
  Tuning tuning;
};

/// Tries each variant alone, then the winners together, without the weakest until the rest win.
/// Throws Error if the plain path itself fails.
Choice choose(const Card& card, const Search& search);

/// Replaces the card's file in one step. A signal that comes meanwhile waits.
void store(const Card& card, const Tuning& tuning);

}  // namespace cugat::autotune
