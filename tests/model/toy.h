// Small seeded data sets and models.
#pragma once

#include "cugat/trainer.h"
#include "host/model/tensors.h"

namespace cugat::test {

struct Toy {
  Index nodes = 40;
  Index edges = 50;  ///< Directed and random, with repeats and loops.
  Index features = 5;
  Index outputs = 3;
  Index graphs = 1;  ///< With several, the last two are for validation and testing.
  Task task = Task::classes;
};

Dataset make_toy(const Toy& toy = {});

/// Graphs of these sizes, each with a label. Of every four the middle two are held out, and the
/// second graph has no edge.
Dataset make_graphs(const std::vector<Index>& sizes, Task task = Task::classes);
/// With no labels. Of every ten edges one is for validation and one for testing.
Dataset as_links(Dataset data);
/// Moves each edge to run from one of the first `sources` nodes to one of the next `targets`.
Dataset with_sides(Dataset data, Index sources, Index targets);
/// With one random number for each edge.
Dataset with_weights(Dataset data);

/// A model in which no parameter is zero, so that none can be ignored unnoticed.
Model random_model(const Dataset& dataset, const Recipe& recipe);

/// Every parameter, one tensor after another.
std::vector<float> flatten(const Tensors& tensors);
std::vector<float> flatten(const Model& model);

}  // namespace cugat::test
