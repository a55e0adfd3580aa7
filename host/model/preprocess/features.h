// From a data set's features to a model's inputs.
#pragma once

#include <span>

#include "host/model/preprocess/edge_inputs.h"

namespace cugat {

/// The nodes on which scaling is measured: all but those of validation and test graphs.
std::vector<Index> nodes_to_measure(const Dataset& dataset);

/// For each node, log(1 + its distinct sources other than itself).
std::vector<float> log_degrees(const Dataset& dataset, bool directed, int threads = 1);

/// Whether the features look like word counts: none is negative, and most are zero.
bool is_bag_of_words(const Dataset& dataset);

/// Whether the features need nothing but standardising, which a gather can do as it reads them.
bool can_stay_unscaled(const Dataset& dataset, const Model& model);

/// A model's inputs for each node: the normalised features in the model's order, unless
/// `scales_in_gather`, and then the added inputs. They are sparse if they are to be projected so.
/// Measures the model's scaling if that is missing. Throws Error if the data has other features.
Features model_inputs(const Dataset& dataset, Model& model, EdgeInputs& edges,
                      const Execution& execution, bool scales_in_gather);

/// The rows of `nodes`, in that order, widened with zeros to `columns`.
Features select_rows(const Features& features, std::span<const Index> nodes, Index columns);

}  // namespace cugat
