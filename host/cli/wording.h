// How settings and results are spelled, in flags, in JSON and for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cugat/trainer.h"
#include "host/cli/statistics.h"
#include "host/model/names.h"

namespace cugat::cli {

// As --hidden, --heads and --hops take them.
std::string spell_sizes(const std::vector<Index>& sizes);
std::string spell_hops(int hops);

/// "accuracy", "micro-F1" or "R^2".
std::string metric_name(Task task);
/// "84.4%" for accuracy, else "0.973". `extra_digits` adds precision.
std::string format_metric(Task task, double value, int extra_digits = 0);

// One line each.
std::string describe(const Dataset& dataset);
std::string describe(const SplitSizes& split);
std::string describe(const Preprocessing& preprocessing);
std::string describe(const DeviceInfo& device);
std::string describe(Task task, const Metrics& metrics);
/// The same without the loss and the number of nodes.
std::string describe_scores(Task task, const Metrics& metrics);
/// The figure that `select` goes by, as host/train/trainer.h's merit gives it.
std::string describe_merit(Task task, Selection select, double merit);
std::string describe_architecture(const Recipe& recipe);
std::string describe_training(const Recipe& recipe);

/// The flags that give a general recipe all the settings that --tune varies.
std::string tuned_flags(const Recipe& recipe);
/// "majority" or "mean": the best guess that ignores the node.
std::string constant_name(Task task);

/// `value` as valid UTF-8 with '?' for each character that would steer a terminal or reorder text.
std::string printable(std::string_view value);

}  // namespace cugat::cli
