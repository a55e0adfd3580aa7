// The two architectures, each as a list of stages over a table of tensors.
#pragma once

#include "cugat/model.h"
#include "host/model/stage.h"

namespace cugat {

struct Network {
  TensorTable tensors;
  std::vector<Stage> stages;
  std::size_t last_layer = 0;         ///< The stage that turns the embeddings into outputs.
  std::int64_t first_layer_size = 0;  ///< The first layer's floats, which begin the flat array.
  /// The stages up to the head, cut so that each piece walks the graph at most once.
  std::vector<Segment> segments;
};

/// Reads only the model's sizes and preprocessing. Throws Error if a size is out of range.
Network network_of(const Model& model);

}  // namespace cugat
