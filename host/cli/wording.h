// How settings and results are spelled, in flags, in JSON and for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/goal.h"
#include "host/cli/statistics.h"
#include "host/model/names.h"

namespace cugat::cli {

// As --hidden, --heads, --fanout, --hops and --task take them.
std::string spell_sizes(const std::vector<Index>& sizes);
std::string spell_hops(int hops);
std::string task_name(Goal goal);

/// "accuracy", "micro-F1", "R^2", or for links "ROC-AUC".
std::string metric_name(Goal goal);
/// "84.4%" for accuracy, else "0.973". `extra_digits` adds precision.
std::string format_metric(Goal goal, double value, int extra_digits = 0);

/// What an epoch's `val_metric` measures. For links that is the accuracy of "linked" or "not".
inline Goal epoch_goal(Goal goal) { return goal.links() ? Goal{} : goal; }

// One line each.
std::string describe(const Dataset& dataset);
std::string describe(const SplitSizes& split);
std::string describe(const Preprocessing& preprocessing, bool bidirectional = false);
std::string describe(const DeviceInfo& device);
std::string describe(Goal goal, const Metrics& metrics);
/// For Prediction::test_unseen.
std::string describe_unseen(Goal goal, const Metrics& metrics);
/// The same without the loss and the number of items.
std::string describe_scores(Goal goal, const Metrics& metrics);
/// The figure that `select` goes by, as host/train/trainer.h's merit gives it.
std::string describe_merit(Goal goal, Selection select, double merit);
std::string describe_architecture(const Recipe& recipe, Level level);
std::string describe_training(const Recipe& recipe, Level level);
/// Of a recipe with a fan-out.
std::string describe_sampling(const Recipe& recipe, Level level);

/// The flags that give a general recipe all the settings that --tune varies.
std::string tuned_flags(const Recipe& recipe, Level level);
/// What the baseline goes without: "graph", or "edges" where each example is a graph.
std::string left_out(Goal goal);
/// "majority" or "mean": the best guess that ignores the input.
std::string constant_name(Goal goal);

/// `value` as valid UTF-8 with '?' for each character that would steer a terminal or reorder text.
std::string printable(std::string_view value);

}  // namespace cugat::cli
