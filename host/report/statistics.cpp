#include "host/report/statistics.h"

#include <algorithm>
#include <cmath>

#include "host/data/labels.h"

namespace cugat {
namespace {

/// Asks the library, through the smallest model there is, so that the counts are those of training.
Csr preprocessed_graph(const Dataset& dataset, const Preprocessing& preprocessing, int threads) {
  Dataset bare;
  bare.edges = dataset.edges;
  bare.features.columns = 1;
  bare.features.values.resize(dataset.nodes());
  bare.split.resize(dataset.nodes());
  bare.graph_ids = dataset.graph_ids;
  const Model model{.layers = {{.inputs = 1, .width = 1}},
                    .attention = Attention::constant,
                    .task = Task::regression,
                    .preprocessing = {.directed = preprocessing.directed,
                                      .hops = preprocessing.hops,
                                      .normalization = Normalization::none},
                    .tensors = {{"layers.0.lin.weight", {0}}, {"layers.0.bias", {0}}}};
  const PredictOptions options{.execution = {.device = Device::cpu, .threads = threads},
                               .attention = true};
  return predict(model, bare, options).graph;
}

void count_labels(const Dataset& dataset, DataStatistics& statistics) {
  if (dataset.task != Task::regression) statistics.class_sizes.resize(dataset.outputs());
  for (Index item = 0; item < dataset.items(); ++item) {
    if (is_labelled(dataset, item)) ++statistics.labelled;
  }
  for (const Index label : dataset.labels) {
    if (label >= 0) ++statistics.class_sizes[label];
  }
  if (dataset.task != Task::multilabel) return;
  for (std::size_t at = 0; at < dataset.targets.size(); ++at) {
    if (dataset.targets[at] > 0) ++statistics.class_sizes[at % dataset.outputs()];
  }
}

void measure_graphs(const Dataset& dataset, DataStatistics& statistics) {
  std::vector<Index> sizes{dataset.nodes()};
  if (!dataset.graph_ids.empty()) sizes.assign(std::ranges::max(dataset.graph_ids) + 1, 0);
  for (const Index graph : dataset.graph_ids) ++sizes[graph];
  std::ranges::sort(sizes);
  statistics.graphs = static_cast<Index>(sizes.size());
  statistics.smallest_graph = sizes.front();
  statistics.median_graph = sizes[sizes.size() / 2];
  statistics.largest_graph = sizes.back();
}

}  // namespace

DataStatistics measure(const Dataset& dataset, const Preprocessing& preprocessing, int threads) {
  DataStatistics statistics{.preprocessing = preprocessing};
  measure_graphs(dataset, statistics);
  statistics.nonzeros = std::ranges::count_if(dataset.features.cells(),
                                              [](float value) { return std::abs(value) > 0; });
  if (dataset.outputs() > 0) count_labels(dataset, statistics);

  const Csr graph = preprocessed_graph(dataset, preprocessing, threads);
  statistics.edges_with_loops = std::ssize(graph.sources);
  for (Index node = 0; node < graph.nodes(); ++node) {
    statistics.longest_row = std::max(statistics.longest_row, row_length(graph, node));
  }
  return statistics;
}

std::span<const float> logits_of(const Prediction& prediction, Index item) {
  const std::size_t outputs = prediction.outputs;
  return std::span(prediction.logits).subspan(item * outputs, outputs);
}

Index predicted_class(const Prediction& prediction, Index item) {
  const std::span<const float> logits = logits_of(prediction, item);
  return static_cast<Index>(std::ranges::max_element(logits) - logits.begin());
}

std::vector<double> class_probabilities(const Prediction& prediction, Index item) {
  const std::span<const float> logits = logits_of(prediction, item);
  const double highest = std::ranges::max(logits);
  std::vector<double> odds(logits.begin(), logits.end());
  double sum = 0;
  for (double& each : odds) sum += each = std::exp(each - highest);
  for (double& each : odds) each /= sum;
  return odds;
}

}  // namespace cugat
