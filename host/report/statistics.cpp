#include "host/report/statistics.h"

#include <algorithm>
#include <cmath>

#include "host/batches/neighbourhood.h"
#include "host/data/labels.h"
#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "host/tasks/calibration.h"

namespace cugat {
namespace {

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

}  // namespace

DataStatistics measure(const Dataset& dataset, const Preprocessing& preprocessing, int threads) {
  DataStatistics statistics{.preprocessing = preprocessing};
  std::vector<Index> sizes{dataset.nodes()};
  if (!dataset.graph_ids.empty()) sizes.assign(std::ranges::max(dataset.graph_ids) + 1, 0);
  for (const Index graph : dataset.graph_ids) ++sizes[graph];
  std::ranges::sort(sizes);
  statistics.graphs = static_cast<Index>(sizes.size());
  statistics.smallest_graph = sizes.front();
  statistics.median_graph = sizes[sizes.size() / 2];
  statistics.largest_graph = sizes.back();

  statistics.nonzeros = std::ranges::count_if(dataset.features.cells(),
                                              [](float value) { return std::abs(value) > 0; });
  if (dataset.outputs() > 0) count_labels(dataset, statistics);

  check_hops(preprocessing.hops);
  const Model model{.preprocessing = {preprocessing.directed, preprocessing.hops}};
  const std::unique_ptr<Engine> host = cpu_engine({.threads = threads});
  const Adjacency graph =
      build_neighbourhood(*host, dataset.edges, in_order(dataset.nodes()), dataset, model);
  statistics.edges_with_loops = graph.entries();
  const Index* offsets = graph.row_offsets.data();
  for (Index node = 0; node < graph.rows(); ++node)
    statistics.longest_row = std::max(statistics.longest_row, offsets[node + 1] - offsets[node]);
  return statistics;
}

std::span<const float> logits_of(const Prediction& prediction, Index item) {
  const std::size_t outputs = prediction.outputs;
  return std::span(prediction.logits).subspan(item * outputs, outputs);
}

Index predicted_class(const Prediction& prediction, Index item) {
  const std::vector<float> margins = margins_of(logits_of(prediction, item), prediction.thresholds);
  return static_cast<Index>(std::ranges::max_element(margins) - margins.begin());
}

bool has_label(const Prediction& prediction, Index item, Index label) {
  const std::vector<float>& thresholds = prediction.thresholds;
  return logits_of(prediction, item)[label] > (thresholds.empty() ? 0 : thresholds[label]);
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
