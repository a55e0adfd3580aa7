// The page of --report: one file, with no script and nothing to fetch.
#pragma once

#include <numeric>
#include <optional>
#include <ostream>
#include <span>

#include "cugat/trainer.h"
#include "host/model/sizes.h"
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
