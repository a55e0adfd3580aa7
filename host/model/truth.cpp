#include "host/model/truth.h"

#include <algorithm>
#include <functional>

#include "host/model/matching.h"
#include "host/model/names.h"
#include "kernels/base/loss.h"

namespace cugat {
namespace {

/// The model's output for each of the data's, or -1 for a class that it lacks.
std::vector<Index> match_outputs(const Dataset& dataset, const Model& model) {
  const Index outputs = model.layers.back().width;
  if (dataset.task == Task::classes && !model.class_names.empty()) {
    return match_names(dataset.class_names, model.class_names, std::identity()).positions;
  }
  if (dataset.outputs() != outputs) {
    fail("the model has ", counted(outputs, "output"), ", but the data has ", dataset.outputs());
  }
  // These are the names of columns. If none is shared they say nothing, and the order decides.
  const Matching matching = match_names(dataset.class_names, model.class_names, lower);
  if (std::ssize(matching.unknown) == outputs) return in_order(outputs);
  if (matching.unknown.empty()) return matching.positions;
  fail("the data has the labels ", quote_list(matching.unknown), " where the model has ",
       quote_list(matching.missing));
}

/// The chance that a positive node scores above a negative one, with ties counted as half.
std::optional<double> roc_auc(std::span<const float> logits, const std::vector<Index>& labels) {
  std::vector<double> positives, negatives;
  for (std::size_t node = 0; node < labels.size(); ++node) {
    const double score = double{logits[2 * node + 1]} - logits[2 * node];
    (labels[node] == 1 ? positives : negatives).push_back(score);
  }
  if (positives.empty() || negatives.empty()) return std::nullopt;
  std::ranges::sort(negatives);
  double wins = 0;
  for (const double score : positives) {
    const auto ties = std::ranges::equal_range(negatives, score);
    wins += static_cast<double>(ties.begin() - negatives.begin()) +
            static_cast<double>(ties.size()) / 2;
  }
  return wins / static_cast<double>(positives.size()) / static_cast<double>(negatives.size());
}

}  // namespace

Truth Truth::select(std::span<const Index> nodes) const {
  if (task == Task::classes) return {task, outputs, rows_of(labels, 1, nodes)};
  return {task, outputs, {}, rows_of(targets, outputs, nodes)};
}

std::vector<double> Truth::target_means() const {
  std::vector<double> means(outputs);
  for (std::size_t at = 0; at < targets.size(); ++at) means[at % outputs] += targets[at];
  for (double& mean : means) mean = mean * outputs / static_cast<double>(targets.size());
  return means;
}

double Truth::target_variance() const {
  if (targets.empty()) return 0;
  const std::vector<double> means = target_means();
  double squares = 0;
  for (std::size_t at = 0; at < targets.size(); ++at) {
    squares += std::pow(targets[at] - means[at % outputs], 2);
  }
  return squares / static_cast<double>(targets.size());
}

Truth truth_for(const Dataset& dataset, const Model& model) {
  Truth truth{model.task, model.layers.back().width};
  if (model.task == Task::classes) truth.labels.assign(dataset.nodes(), -1);
  if (dataset.outputs() == 0) return truth;
  if (dataset.task != model.task) {
    fail("the model's task is ", name_of(model.task), ", but the data's is ",
         name_of(dataset.task));
  }
  const std::vector<Index> output_of = match_outputs(dataset, model);
  for (Index node = 0; node < std::ssize(truth.labels); ++node) {
    const Index label = dataset.labels[node];
    if (label < 0) continue;
    truth.labels[node] = output_of[label];
    if (truth.labels[node] >= 0) continue;
    fail("node ", quote(dataset.id(node)), " has the class ", quote(dataset.class_names[label]),
         ", but the model knows only ", quote_list(model.class_names));
  }
  if (model.task == Task::classes) return truth;
  truth.targets.resize(dataset.targets.size());
  for (std::size_t at = 0; at < dataset.targets.size(); ++at) {
    const std::size_t output = at % truth.outputs;
    truth.targets[at - output + output_of[output]] = dataset.targets[at];
  }
  return truth;
}

std::vector<Index> nodes_in(const Dataset& dataset, Split split) {
  std::vector<Index> nodes;
  for (Index node = 0; node < std::ssize(dataset.split); ++node) {
    if (dataset.split[node] == split) nodes.push_back(node);
  }
  return nodes;
}

Metrics evaluate(std::span<const float> logits, const Truth& truth) {
  const Loss loss{.task = truth.task,
                  .nodes = static_cast<Index>(logits.size() / truth.outputs),
                  .outputs = truth.outputs,
                  .width = truth.outputs,
                  .head_logits = logits.data(),
                  .labels = truth.labels.data(),
                  .targets = truth.targets.data(),
                  .target_variance = truth.target_variance()};
  LossTotals totals;
  for (Index node = 0; node < loss.nodes; ++node) totals.merge(loss.visit(node));
  Metrics metrics{loss.nodes, loss.mean(totals), loss.metric(totals)};
  if (truth.task == Task::regression) metrics.rmse = std::sqrt(metrics.loss);
  if (truth.task == Task::classes && truth.outputs == 2) {
    metrics.roc_auc = roc_auc(logits, truth.labels);
  }
  return metrics;
}

}  // namespace cugat
