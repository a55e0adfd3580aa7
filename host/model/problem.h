// A model's view of a data set, in host memory, and the device that is to work on it.
#pragma once

#include "host/model/edge_inputs.h"
#include "host/model/links.h"
#include "host/model/target_scale.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

/// Whether a pass reads all the inputs as they lie, or each batch gathers its own.
enum class InputUse { whole, gathered };

struct Problem {
  /// The blueprint's tensors are not read. Throws Error if the data does not fit its sizes.
  Problem(const Dataset& data, const Model& blueprint, const Execution& execution, InputUse use);

  const Dataset& given;
  Links links;  ///< For Level::links: all of them, held out or not.
  std::shared_ptr<const Dataset> visible;
  /// For Level::links it is `visible`, which lacks the held-out edges.
  const Dataset& dataset;
  int threads;
  Model model;  ///< Without its tensors, and with its preprocessing complete.
  Labels truth;
  bool leaves_features;  ///< See model_inputs.
  Features inputs;
  EdgeInputs edges;

  // Training sets these before it makes batches.
  TargetScale scale;                 ///< Of the network's outputs; at first the model's own.
  std::vector<float> class_weights;  ///< See Loss::class_weights.
  /// The data set's node in each row of the whole graph, or empty if they keep their order.
  std::vector<Index> node_order;
};

/// Opens the device that `execution` asks for, and says in `info` which it is.
std::unique_ptr<Engine> open_engine(const Execution& execution, DeviceInfo& info);

}  // namespace cugat
