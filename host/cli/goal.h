// What a model is asked for, which decides the words and the figures that describe it.
#pragma once

#include <string>

#include "cugat/model.h"

namespace cugat::cli {

struct Goal {
  Task task = Task::classes;  ///< Says nothing for links.
  Level level = Level::nodes;

  bool links() const { return level == Level::links; }
  bool is(Task kind) const { return !links() && task == kind; }
  /// What one prediction is about.
  std::string noun() const { return links() ? "link" : level == Level::graphs ? "graph" : "node"; }
  /// The figure that is given first.
  double headline(const Metrics& metrics) const {
    return links() ? metrics.roc_auc.value_or(metrics.metric) : metrics.metric;
  }
};

inline Goal goal_of(const Dataset& dataset) { return {dataset.task, dataset.level}; }
inline Goal goal_of(const Model& model) { return {model.task, model.readout.level}; }

}  // namespace cugat::cli
