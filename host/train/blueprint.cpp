#include "host/train/blueprint.h"

#include <algorithm>

#include "host/io/made_features.h"
#include "host/model/edge_inputs.h"
#include "host/model/features.h"
#include "host/model/names.h"
#include "host/model/scaling.h"
#include "host/model/sizes.h"
#include "host/model/truth.h"
#include "host/model/values.h"
#include "host/train/recipe.h"
#include "kernels/base/runtime/fail.h"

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
  own.degree = initial.preprocessing.degree;
  own.missing_flags = initial.preprocessing.missing_flags;
}

void require_examples(const Dataset& dataset) {
  if (dataset.level == Level::links) return;  // Those are known once the edges are sorted.
  if (dataset.outputs() == 0)
    fail("the data has no labels to train on; name them with --label-column, or see --task links");
  if (items_in(dataset, Split::train).empty())
    fail("the data has no training ", name_of(dataset.level));
}

/// The edges that training may learn from.
std::vector<Index> edges_to_measure(const Dataset& dataset, std::span<const Index> nodes) {
  std::vector<Index> edges = edges_into(dataset.edges, nodes);
  if (dataset.level == Level::links)
    std::erase_if(edges, [&](Index edge) { return dataset.edge_split[edge] != Split::train; });
  return edges;
}

void check_directions(const TrainOptions& options) {
  const Recipe& recipe = options.recipe;
  if (options.initial) {
    if (recipe.bidirectional && !options.initial->edges.directions)
      fail("the model was not trained with --bidirectional, and has no inputs for it");
    return check_one_way(recipe.preprocessing, *options.initial);
  }
  if (!recipe.bidirectional) return check_one_way(recipe.preprocessing, {});
  if (!recipe.blocks) fail("--bidirectional is for the general model, and this is the paper's");
  if (is_fixed(recipe.attention)) {
    fail("--attention ", name_of(recipe.attention),
         " has fixed weights, which cannot tell the directions of --bidirectional apart");
  }
}

/// What a general model takes from the data.
void fit_blocks(const Dataset& dataset, const Recipe& recipe, Model& model) {
  Blocks& blocks = model.blocks.emplace(*recipe.blocks);
  blocks.features = dataset.features.columns;
  blocks.outputs = dataset.outputs();
  model.edges.directions = recipe.bidirectional;
  model.preprocessing.directed |= recipe.bidirectional;
  model.edges.feature_names = dataset.edge_feature_names;
  const std::vector<Index> edges = edges_to_measure(dataset, nodes_to_measure(dataset));
  model.edges.scaling.missing_flags = columns_with_gaps(dataset.edge_features, edges);
  model.edges.repeats = recipe.edge_repeats && has_repeats(dataset.edges, edges);
  std::vector<std::string>& ids = model.preprocessing.node_ids;
  if (model.preprocessing.node_vectors && ids.empty()) {
    for (Index node = 0; node < dataset.nodes(); ++node) ids.push_back(dataset.id(node));
    model.preprocessing.node_sides = dataset.sides;
  }

  Readout& readout = model.readout;
  if (dataset.level == Level::links) {
    blocks.outputs = static_cast<Index>(
        std::min<std::int64_t>(std::int64_t{blocks.heads} * blocks.width, 1 << 20));
    readout.two_vectors = model.preprocessing.directed || !dataset.sides.empty();
  } else if (dataset.level == Level::graphs) {
    const auto trained = [&](Index graph) { return dataset.split[graph] == Split::train; };
    readout.pooling = recipe.pooling;
    readout.typical_nodes = static_cast<float>(std::ranges::count_if(dataset.graph_ids, trained)) /
                            static_cast<float>(std::ranges::count(dataset.split, Split::train));
  }
}

void fit_layers(const Dataset& dataset, const Recipe& recipe, Model& model) {
  // Attention only averages, so of data with no features it would learn nothing.
  model.preprocessing.degree |= is_constant_alone(dataset.feature_names);
  model.layers =
      layer_sizes(recipe, dataset.features.columns + added_input_count(model.preprocessing),
                  std::max(dataset.outputs(), 1));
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
  check_directions(options);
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
    model.draws_by_id = options.resume.empty() || options.initial->draws_by_id;
  } else {
    model.preprocessing.missing_flags =
        columns_with_gaps(dataset.features, nodes_to_measure(dataset));
    (recipe.blocks ? fit_blocks : fit_layers)(dataset, recipe, model);
  }
  check_sizes(model);
  check_fanout(recipe, model);
  return model;
}

}  // namespace cugat
