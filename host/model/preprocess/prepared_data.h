// A data set as a model reads it, in host memory: scaled inputs, and labels in the model's order.
#pragma once

#include <memory>

#include "host/model/preprocess/edge_inputs.h"
#include "host/model/preprocess/target_scale.h"

namespace cugat {

/// Whether a pass reads all the inputs in place, or each batch gathers its own.
enum class InputUse { whole, gathered };

struct PreparedData {
  /// The tensors of `spec` are not read. Throws Error if the data does not fit its sizes.
  PreparedData(std::shared_ptr<const Dataset> data, const Model& spec, const Execution& execution,
               InputUse use);

  std::shared_ptr<const Dataset> visible;  ///< Keeps `dataset` alive, if that is a copy.
  const Dataset& dataset;  ///< What the model may see, which for links lacks the held-out edges.
  int threads;
  Model model;            ///< Without its tensors, and with its preprocessing complete.
  bool scales_in_gather;  ///< Batches scale the features as they gather, so `inputs` lacks them.
  Features inputs;
  EdgeInputs edges;
  Labels labels;  ///< The task fills these in.
  /// [nodes]: whose labels are inputs, if the model reads any. Empty for the training nodes'.
  std::vector<bool> shown_labels;

  // Training sets these before it makes batches.
  TargetScale scale;                 ///< Of the network's outputs; at first the model's own.
  std::vector<float> class_weights;  ///< See Loss::class_weights.
  /// The data set's node in each row of the whole graph, or empty if they keep their order.
  std::vector<Index> node_order;
};

}  // namespace cugat
