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
  std::vector<std::string> warnings;
  Importances importances;
  std::unique_ptr<PredictionTask> task = task_for(dataset);
  std::vector<Index> heads = attention_heads(model);  ///< Of each layer.

  /// What its table calls a node, or else its id.
  std::string name_of_node(Index node) const {
    return dataset.names.empty() || dataset.names[node].empty() ? dataset.id(node)
                                                                : dataset.names[node];
  }

  /// What a regression predicts.
  double value(Index item, Index output) const {
    return prediction.values[static_cast<std::size_t>(item) * prediction.outputs + output];
  }
  /// Those of the plan's pairs.
  std::span<const float> planned_logits() const {
    return std::span(prediction.pair_logits).last(plan.pairs.sources.size());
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

}  // namespace cugat
