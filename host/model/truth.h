// The right answers, numbered as a model numbers its outputs, and how well logits meet them.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"

namespace cugat {

struct Truth {
  Task task = Task::classes;
  Index outputs = 0;
  std::vector<Index> labels;   ///< Task::classes: [nodes], -1 if unlabelled.
  std::vector<float> targets;  ///< Other tasks: [nodes, outputs].

  Truth select(std::span<const Index> nodes) const;
  std::vector<double> target_means() const;
  /// The mean of the outputs' variances.
  double target_variance() const;
};

/// Throws Error if the data has another task, or labels that the model cannot give.
Truth truth_for(const Dataset& dataset, const Model& model);

std::vector<Index> nodes_in(const Dataset& dataset, Split split);

/// `logits` is [nodes, outputs], for the nodes of `truth`, which are all labelled.
Metrics evaluate(std::span<const float> logits, const Truth& truth);

/// Those rows of a row-major matrix.
template <class T>
std::vector<T> rows_of(const std::vector<T>& matrix, Index columns, std::span<const Index> rows) {
  std::vector<T> selected;
  selected.reserve(rows.size() * columns);
  for (const Index row : rows) {
    const auto first = matrix.begin() + std::int64_t{row} * columns;
    selected.insert(selected.end(), first, first + columns);
  }
  return selected;
}

}  // namespace cugat
