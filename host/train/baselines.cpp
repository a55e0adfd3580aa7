#include "host/train/baselines.h"

#include <algorithm>
#include <cmath>

#include "host/model/metrics.h"

namespace cugat {
namespace {

/// The best outputs for a model that cannot tell nodes apart. A regression's are its scale's means.
std::vector<float> constant_logits(const Labels& training) {
  constexpr double kUnseen = 0.5;  // Stands in for a count of 0, whose logarithm is not finite.
  const auto log_count = [&](double count) {
    return static_cast<float>(std::log(std::max(count, kUnseen)));
  };
  std::vector<float> logits;
  for (const Index size : training.class_sizes()) logits.push_back(log_count(size));
  if (training.task == Task::classes) return logits;
  for (const Moments& label : training.moments()) {
    logits.push_back(training.task == Task::regression
                         ? 0.0F
                         : log_count(label.count * label.mean) -
                               log_count(label.count * (1 - label.mean)));
  }
  return logits;
}

Metrics score_constant(const Dataset& dataset, const Model& model, Split split) {
  const Labels all = labels_for(dataset, model);
  const Labels training = all.select(items_in(dataset, Split::train));
  const Labels scored = all.select(items_in(dataset, split));
  const std::vector<float> row = constant_logits(training);
  std::vector<float> logits;
  for (Index node = 0; node < scored.nodes(); ++node)
    logits.insert(logits.end(), row.begin(), row.end());
  return evaluate(logits, scored, TargetScale(training, TargetScaling::always));
}

}  // namespace

std::optional<Baselines> train_baselines(const Dataset& dataset, const TrainOptions& options) {
  const Split split = items_in(dataset, Split::test).empty() ? Split::validation : Split::test;
  if (items_in(dataset, split).empty()) return std::nullopt;

  Dataset alone = dataset;
  alone.edges = {dataset.nodes()};
  alone.edge_features = {};
  alone.edge_feature_names.clear();
  alone.edge_feature_offsets.clear();
  TrainOptions plain{.recipe = options.recipe,
                     .seed = options.seed,
                     .execution = options.execution,
                     .eager = options.eager,
                     .poll_interval = options.poll_interval,
                     .on_progress = options.on_progress};
  const Preprocessing& given = options.recipe.preprocessing;
  plain.recipe.preprocessing = {.normalization = given.normalization,
                                .self_loops = given.self_loops};
  plain.recipe.bidirectional = false;
  // With no neighbours a node could see no label but its own.
  if (plain.recipe.blocks) plain.recipe.blocks->label_inputs = false;
  const TrainResult result = train(alone, plain);
  if (result.interrupted) return std::nullopt;
  const Run& run = result.runs.front();
  return Baselines{split, score_constant(dataset, result.model, split),
                   split == Split::test ? *run.test : *run.validation};
}

}  // namespace cugat
