// All the training that one command asks for: tuning, seeds and baselines, on one split or on each.
#pragma once

#include "host/cli/console.h"
#include "host/cli/flags.h"
#include "host/train/baselines.h"
#include "host/train/tuning.h"

namespace cugat::cli {

struct SplitStudy {
  int index = 0;
  Recipe recipe;              ///< As it was trained.
  std::vector<Trial> trials;  ///< Empty without --tune.
  std::size_t winner = 0;
  std::size_t runs = 0;  ///< Its share of the result's.
  std::optional<Baselines> baselines;
  std::optional<LinkBaselines> heuristics;
};

struct Study {
  std::vector<SplitStudy> splits;  ///< An interrupted one is left out, unless it is the first.
  int planned_splits = 1, planned_runs = 1;  ///< The runs are those of each split.
  std::string split_noun;                    ///< "fold" or "split".
  /// With the runs of every split, in order, and the model of the first.
  TrainResult result;
  Execution execution;

  const Recipe& recipe() const { return splits.front().recipe; }
  /// Such as "2 of 10 folds" or "3 of 5 runs" after an interruption; empty if nothing is missing.
  std::string shortfall() const;
  /// A run that was cut short stands only for itself, not for the several that were asked for.
  bool has_mean() const {
    return result.runs.front().finished || (planned_splits == 1 && planned_runs == 1);
  }
  /// Each is the mean over the splits, and unset unless all have it.
  std::optional<Baselines> baselines() const;
  std::optional<LinkBaselines> heuristics() const;
};

/// `dataset` is the first split. `initial` is the model of --init.
Study run_study(const TrainCommand& command, const Dataset& dataset,
                const std::optional<Model>& initial, Console& console);

}  // namespace cugat::cli
