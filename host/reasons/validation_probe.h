// Scoring a model again and again on changed copies of its validation set.
#pragma once

#include "host/reasons/changed_data.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

inline constexpr Metric kRocAucMetric{
    "roc_auc", "ROC-AUC", [](const Metrics& all) { return all.roc_auc.value_or(std::nan("")); }};

/// Where each item costs a pass of its own, it takes a sample. The test's labels are never read.
class ValidationProbe {
 public:
  /// The most validation items or links that a probe scores.
  static std::size_t items_of(const Model& model, const Dataset& dataset);

  /// Scores the unchanged data, which is the first of the `passes` that are planned.
  ValidationProbe(const Model& model, const Dataset& dataset, PredictOptions options,
                  std::size_t items, std::size_t passes);

  /// `changed` is a changed copy of `data`.
  Metrics score(const Model& model, const ChangedData& changed);

  Dataset data;  ///< All that the scored items' predictions depend on.
  Metrics whole;
  Metric metric;  ///< The ROC-AUC if there is one, and otherwise the task's first figure.

 private:
  void take_links(const Model& model, const Dataset& dataset, std::size_t links,
                  PredictOptions& options);
  void take_items(const Model& model, const Dataset& dataset, std::size_t most);
  void take_graphs(const Dataset& dataset, std::span<const Index> items);

  std::vector<Index> rows_;  ///< The scored items, among those of `data`.
  Labels labels_;
  Index links_ = 0;  ///< The first of the scored pairs.
  std::optional<PassCounter> passes_;
};

}  // namespace cugat
