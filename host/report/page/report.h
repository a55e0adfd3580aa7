// The page of --report: one file, with no script and nothing to fetch.
#pragma once

#include <numeric>
#include <ostream>
#include <span>

#include "cugat/trainer.h"
#include "host/model/sizes.h"
#include "host/report/page/html.h"
#include "host/report/page/plan.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

struct Report {
  const Dataset& dataset;
  const Model& model;
  const Prediction& prediction;  ///< From predict_for_report, with `plan`.
  const ReportPlan& plan;
  const TrainResult* training = nullptr;  ///< Null for `predict`.
  std::vector<Baseline> baselines;
  std::unique_ptr<PredictionTask> task = task_for(dataset);
  std::vector<Index> heads = attention_heads(model);  ///< Of each layer.

  /// What its table calls a node, or else its id.
  std::string name_of_node(Index node) const {
    return dataset.names.empty() || dataset.names[node].empty() ? dataset.id(node)
                                                                : dataset.names[node];
  }

  std::span<const float> head_weights(std::size_t layer, Index edge) const {
    const std::size_t count = heads[layer];
    return std::span(prediction.attention[layer]).subspan(edge * count, count);
  }
  double mean_weight(std::size_t layer, Index edge) const {
    const std::span<const float> weights = head_weights(layer, edge);
    return std::reduce(weights.begin(), weights.end(), 0.0) / heads[layer];
  }
};

void write_report(std::ostream& stream, const Report& report);

// The sections of the page. Each is a list of cards, and has a bounded size whatever the graph's.
/// Loss and the validation metric, by epoch. Empty if nothing was trained.
Html curves(const Report& report);
/// Predictions against the labels, in the form that suits the task.
Html outcomes(const Report& report);
/// The same for links: recall and the other figures beside the heuristics', the scores, and a few
/// suggestions.
Html link_outcomes(const Report& report);
/// For related tables, the score with each one hidden. Empty if there are no such baselines.
Html table_scores(const Report& report);

// These need the attention.
/// Each direction of each relation between tables.
Html relations(const Report& report);
/// Each head's entropy against that of equal weights.
Html entropy(const Report& report);
/// One node's incoming edges, in each layer.
Html neighbourhood(const Report& report);
/// One of the labelled graphs, with its attention and any pooling weights.
Html one_graph(const Report& report);

}  // namespace cugat
