#include "host/train/blueprint.h"

#include <algorithm>

#include "host/model/names.h"
#include "host/model/sizes.h"
#include "host/model/truth.h"
#include "host/model/values.h"
#include "host/train/recipe.h"
#include "kernels/base/fail.h"

namespace cugat {
namespace {

/// The initial model's architecture, and what it has measured of the features.
void adopt(const Model& initial, Model& model) {
  check(initial);
  model.layers = initial.layers;
  model.blocks = initial.blocks;
  model.attention = initial.attention;
  model.edges = initial.edges;
  model.readout = initial.readout;
  if (!initial.feature_names.empty()) model.feature_names = initial.feature_names;
  if (!initial.class_names.empty()) {
    model.task = initial.task;
    model.class_names = initial.class_names;
  } else if (std::ssize(model.class_names) != output_count(model)) {
    model.class_names.clear();  // Problem then names both sizes.
  }
  Preprocessing& own = model.preprocessing;
  if (initial.blocks ||
      (own.normalization == initial.preprocessing.normalization && own.mean.empty())) {
    const Preprocessing asked = std::exchange(own, initial.preprocessing);
    own.directed = asked.directed;
    own.hops = asked.hops;
  }
}

void require_examples(const Dataset& dataset) {
  if (dataset.level == Level::links) return;  // Those are known once the edges are sorted.
  if (dataset.outputs() == 0)
    fail("the data has no labels to train on; name them with --label-column, or see --task links");
  if (nodes_in(dataset, Split::train).empty())
    fail("the data has no training ", name_of(dataset.level));
}

/// What a general model takes from the data.
void fit_to_data(const Dataset& dataset, const Recipe& recipe, Model& model) {
  Blocks& blocks = model.blocks.emplace(*recipe.blocks);
  blocks.features = dataset.features.columns;
  blocks.outputs = dataset.outputs();
  model.edges.directions = recipe.preprocessing.directed && !is_fixed(recipe.attention);
  model.edges.feature_names = dataset.edge_feature_names;
  std::vector<std::string>& ids = model.preprocessing.node_ids;
  if (model.preprocessing.node_vectors && ids.empty()) {
    for (Index node = 0; node < dataset.nodes(); ++node) ids.push_back(dataset.id(node));
  }

  Readout& readout = model.readout;
  if (dataset.level == Level::links) {
    blocks.outputs = static_cast<Index>(
        std::min<std::int64_t>(std::int64_t{blocks.heads} * blocks.width, 1 << 20));
    readout.two_vectors = recipe.preprocessing.directed || !dataset.sides.empty();
  } else if (dataset.level == Level::graphs) {
    const auto trained = [&](Index graph) { return dataset.split[graph] == Split::train; };
    readout.pooling = recipe.pooling;
    readout.typical_nodes = static_cast<float>(std::ranges::count_if(dataset.graph_ids, trained)) /
                            static_cast<float>(std::ranges::count(dataset.split, Split::train));
  }
}

void check_fanout(const Recipe& recipe, const Model& model) {
  if (recipe.fanout.empty()) return;
  if (model.readout.level == Level::graphs) fail("a step takes whole graphs, so it has no fan-out");
  if (const std::size_t layers = attention_heads(model).size(); recipe.fanout.size() != layers) {
    fail("the model has ", counted(static_cast<Index>(layers), "layer"),
         " of attention, so the fan-out needs ", counted(static_cast<Index>(layers), "number"),
         ", not ", recipe.fanout.size());
  }
}

}  // namespace

Model blueprint(const Dataset& dataset, const TrainOptions& options) {
  check(options);
  validate(dataset);
  require_examples(dataset);
  const Recipe& recipe = options.recipe;
  Model model{{},
              recipe.attention,
              dataset.level == Level::links ? Task::classes : dataset.task,
              recipe.preprocessing,
              dataset.level == Level::links ? std::vector<std::string>() : dataset.class_names,
              dataset.feature_names,
              dataset.encoding};
  model.readout.level = dataset.level;
  if (options.initial) {
    adopt(*options.initial, model);
  } else if (recipe.blocks) {
    fit_to_data(dataset, recipe, model);
  } else {
    model.layers = layer_sizes(recipe, dataset.features.columns, std::max(dataset.outputs(), 1));
  }
  check_sizes(model);
  check_fanout(recipe, model);
  return model;
}

}  // namespace cugat
