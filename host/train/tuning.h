// Choosing among recipes by their validation scores.
#pragma once

#include <limits>

#include "host/tasks/prediction_task.h"

namespace cugat {

/// The variations of a general recipe that --tune tries, itself first. docs/model.md lists them.
std::vector<Recipe> tuning_grid(const Recipe& usual, const PredictionTask& task);

struct Tuned {
  std::vector<Trial> trials;
  std::size_t winner = 0;
  TrainResult result;  ///< Exactly what train() gives for the winner.
};

/// Trains the recipes side by side on the first seed, and drops the worse half after each round.
/// They must all select by the same rule. `on_round` is told how many are still in, and then 0.
Tuned tune(const Dataset& given, const TrainOptions& options, const std::vector<Recipe>& recipes,
           const std::function<void(std::size_t recipes_left)>& on_round = {});

}  // namespace cugat
