// The two architectures, each as a list of stages over a table of tensors.
#pragma once

#include "cugat/model.h"
#include "host/model/stage.h"

namespace cugat {

/// Tensors that Adam treats alike. They follow those of the group before in the flat array.
struct ParameterGroup {
  std::int64_t end = 0;
  float rate = 1.0F;   ///< The share of the recipe's learning rate that they take.
  bool decays = true;  ///< Whether the recipe's weight decay applies.
};

struct TableTensors;

struct Network {
  TensorTable tensors;
  std::vector<Stage> stages;
  std::size_t last_layer = 0;         ///< The stage that turns the embeddings into outputs.
  std::int64_t first_layer_size = 0;  ///< The first layer's floats, which begin the flat array.
  /// The stages up to the head, cut so that each piece walks the graph at most once.
  std::vector<Segment> segments;
  Segment scorer;  ///< A ranker's stages from the features of pairs to their scores.
  std::vector<ParameterGroup> groups;
  std::shared_ptr<const TableTensors> tables;  ///< Set if it is over related tables.
};

/// Reads only the model's sizes and preprocessing. Throws Error if a size is out of range.
Network network_of(const Model& model);

}  // namespace cugat
