// From a data set's features to a model's inputs.
#pragma once

#include <span>

#include "host/model/preprocess/edge_inputs.h"

namespace cugat {

/// Leaves out the graphs that are kept for validation and testing.
std::vector<Index> nodes_to_measure(const Dataset& dataset);

/// For each node, log(1 + its distinct sources other than itself).
std::vector<float> log_degrees(const Dataset& dataset, bool directed, int threads = 1);

/// Whether the features look like word counts: none is negative, and most are zero.
bool is_bag_of_words(const Dataset& dataset);

/// Whether the features are the model's first inputs but for their standardising, which a gather
/// can do as it goes.
bool can_stay_unscaled(const Dataset& dataset, const Model& model);

/// The features in the model's order, normalised, and sparse if they are to be projected that way;
/// then the other inputs, which are all that it gives if it `leaves_features`. Measures the model's
/// scaling if it needs one and has none. Throws Error if the data has other features than the
/// model.
Features model_inputs(const Dataset& dataset, Model& model, EdgeInputs& edges,
                      const Execution& execution, bool leaves_features);

/// Those rows, in that order, widened with zeros to `columns`.
Features select_rows(const Features& features, std::span<const Index> nodes, Index columns);

}  // namespace cugat
