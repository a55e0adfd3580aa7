#include "host/cli/statistics.h"

#include <algorithm>
#include <cmath>

#include "host/data/labels.h"

namespace cugat::cli {
namespace {

/// Asks the library, through the smallest model there is, so that the counts are those of training.
Csr preprocessed_graph(const Dataset& dataset, const Preprocessing& preprocessing,
                       std::optional<int> threads) {
  Dataset bare;
  bare.edges = dataset.edges;
  bare.features.columns = 1;
  bare.features.values.resize(dataset.nodes());
  bare.split.resize(dataset.nodes());
  bare.graph_ids = dataset.graph_ids;
  const Model model{.layers = {{.inputs = 1, .width = 1, .weight = {0}, .bias = {0}}},
                    .attention = Attention::constant,
                    .task = Task::regression,
                    .preprocessing = {.directed = preprocessing.directed,
                                      .hops = preprocessing.hops,
                                      .normalization = Normalization::none}};
  PredictOptions options{.execution = {.device = Device::cpu}, .attention = true};
  if (threads) options.execution.threads = *threads;
  return predict(model, bare, options).graph;
}

void count_labels(const Dataset& dataset, DataStatistics& statistics) {
  if (dataset.task != Task::regression) statistics.class_sizes.resize(dataset.outputs());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (is_labelled(dataset, node)) ++statistics.labelled;
  }
  for (const Index label : dataset.labels) {
    if (label >= 0) ++statistics.class_sizes[label];
  }
  if (dataset.task != Task::multilabel) return;
  for (std::size_t at = 0; at < dataset.targets.size(); ++at) {
    if (dataset.targets[at] > 0) ++statistics.class_sizes[at % dataset.outputs()];
  }
}

}  // namespace

SplitSizes count_split(const Dataset& dataset) {
  const auto count = [&](Split part) { return std::ranges::count(dataset.split, part); };
  return {count(Split::train), count(Split::validation), count(Split::test)};
}

DataStatistics measure(const Dataset& dataset, const Preprocessing& preprocessing,
                       std::optional<int> threads) {
  DataStatistics statistics{.split = count_split(dataset), .preprocessing = preprocessing};
  if (!dataset.graph_ids.empty()) statistics.graphs = std::ranges::max(dataset.graph_ids) + 1;
  const std::vector<float>& values = dataset.features.values;
  statistics.nonzeros =
      std::ranges::count_if(values, [](float value) { return std::abs(value) > 0; });
  count_labels(dataset, statistics);

  const Csr graph = preprocessed_graph(dataset, preprocessing, threads);
  statistics.edges_with_loops = std::ssize(graph.sources);
  for (Index node = 0; node < graph.nodes(); ++node) {
    statistics.longest_row = std::max(statistics.longest_row, row_length(graph, node));
  }
  return statistics;
}

std::span<const float> logits_of(const Prediction& prediction, Index node) {
  const std::size_t outputs = prediction.outputs;
  return std::span(prediction.logits).subspan(node * outputs, outputs);
}

Index predicted_class(const Prediction& prediction, Index node) {
  const std::span<const float> logits = logits_of(prediction, node);
  return static_cast<Index>(std::ranges::max_element(logits) - logits.begin());
}

}  // namespace cugat::cli
