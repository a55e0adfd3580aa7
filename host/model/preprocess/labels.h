// The labels of some items, which are nodes, graphs or pairs, numbered as a model numbers its
// outputs.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"
#include "host/model/lists.h"

namespace cugat {

/// The moments of one output's targets, leaving out those that are missing.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  ///< The sum of (target - mean)^2.
};

struct Labels {
  Task task = Task::classes;
  Index outputs = 0;
  std::vector<Index> classes;  ///< Task::classes: [items], -1 if unlabelled.
  /// Other tasks: [items, outputs], NaN if missing. The data's offsets are added in.
  std::vector<double> targets;

  Index items() const;
  /// What a summed loss is divided by: the items, or the targets that are not missing.
  double terms() const;
  Labels select(std::span<const Index> items) const;
  std::vector<Moments> moments() const;
  /// How many items have each class.
  std::vector<Index> class_sizes() const;
};

/// Whether the data's validation and test parts can count as held out from this model. One that was
/// trained on the data has its encoding.
inline bool holds_out(const Dataset& dataset, const Model& model) {
  return !model.refitted && (!dataset.split_is_new || model.encoding == dataset.encoding);
}

/// The nodes in that part of the split, or the graphs if those are labelled.
std::vector<Index> items_in(const Dataset& dataset, Split split);

}  // namespace cugat
