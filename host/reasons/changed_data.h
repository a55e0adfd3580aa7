// Changing a copy of a data set, and running the model on it again.
#pragma once

#include <span>

#include "host/reasons/input_columns.h"

namespace cugat {

/// A copy of a data set, with related tables of its own. A model that reads the known labels is
/// shown those of the training part, whichever node it predicts.
class ChangedData {
 public:
  explicit ChangedData(Dataset original);

  /// Gives each row that has a donor that row's cell in `from`. Others have -1. Returns whether any
  /// cell is then another.
  bool replace_cells(const InputColumn& column, const Features& from,
                     std::span<const Index> donors);
  void hide_label(Index node);
  void drop_labels();
  /// Makes the labels that are `shown` those of the training part, and hides the rest. A model that
  /// reads no labels is left none.
  void keep_labels(const Model& model, const std::function<bool(Index)>& shown);

  Database& database() { return *database_; }
  Prediction predict(const Model& model, const PredictOptions& options) const;

  Dataset data;

 private:
  std::shared_ptr<Database> database_;
};

/// Counts passes towards PredictOptions::on_progress, which may throw within a pass too.
class PassCounter {
 public:
  PassCounter(const PredictOptions& given, std::int64_t planned);
  PassCounter(const PassCounter&) = delete;
  PassCounter& operator=(const PassCounter&) = delete;

  Prediction operator()(const Model& model, const ChangedData& changed);

 private:
  PredictOptions options_;
  std::int64_t done_ = 0;
};

// Costs are estimates that follow from sizes alone, so that the same run always gives the same
// reasons. The unit is one node through a block of width 64.

/// That of the network alone, for so many of the data's items or for so many pairs.
double network_cost(const Model& model, const Dataset& dataset, std::int64_t items);
/// That with the copy and the preprocessing.
double rerun_cost(const Model& model, const Dataset& dataset, std::int64_t items);

}  // namespace cugat
