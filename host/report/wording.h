// How data, recipes and results are put in words. Each function gives one line.
#pragma once

#include <string>

#include "host/tasks/prediction_task.h"

namespace cugat {

/// "84.4%" for accuracy, else "0.973". `extra_digits` adds precision.
std::string format_metric(const Metric& metric, double value, int extra_digits = 0);

std::string describe_data(const PredictionTask& task);
std::string describe_split(const PredictionTask& task);
std::string describe(const Preprocessing& preprocessing, bool bidirectional = false);
std::string describe(const DeviceInfo& device);
bool is_emulated(const DeviceInfo& device);

std::string describe(const PredictionTask& task, const Metrics& metrics);
/// The same without the loss and the number of items.
std::string describe_scores(const PredictionTask& task, const Metrics& metrics);
/// The line for Prediction::test_unseen.
std::string describe_unseen(const PredictionTask& task, const Metrics& metrics);
/// The metric that `select` goes by. As in Trial::score, a loss comes negated.
std::string describe_score(const PredictionTask& task, Selection select, double score);

std::string describe_architecture(const PredictionTask& task, const Recipe& recipe);
std::string describe_training(const PredictionTask& task, const Recipe& recipe);
/// How a training step is made up, with its fan-out if there is one.
std::string describe_steps(const PredictionTask& task, const Recipe& recipe);
/// The flags that give a general recipe all the settings that --tune varies.
std::string tuned_flags(const PredictionTask& task, const Recipe& recipe);

}  // namespace cugat
