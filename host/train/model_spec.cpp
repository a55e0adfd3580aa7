#include "host/train/model_spec.h"

#include <algorithm>

#include <cmath>
#include "host/config/option.h"
#include "host/io/made_features.h"
#include "host/model/names.h"
#include "host/model/preprocess/edge_inputs.h"
#include "host/model/preprocess/features.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/sizes.h"
#include "host/model/values.h"
#include "host/train/ensemble.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The initial model's architecture, and what it has measured of the features.
void adopt(const Model& initial, Model& model) {
  check(initial);
  if (member_count(initial) > 1)
    fail("training starts from one model, and this is an ensemble of ", member_count(initial));
  if (initial.refitted) {
    fail(
        "training cannot start from a refitted model: it has seen its validation and test labels, "
        "so their scores would flatter it; start from one that was saved without --refit");
  }
  model.layers = initial.layers;
  model.blocks = initial.blocks;
  model.attention = initial.attention;
  model.edges = initial.edges;
  model.readout = initial.readout;
  model.schema = initial.schema;
  if (!initial.feature_names.empty()) model.feature_names = initial.feature_names;
  if (!initial.class_names.empty()) {
    model.task = initial.task;
    model.class_names = initial.class_names;
  } else if (std::ssize(model.class_names) != output_count(model)) {
    model.class_names.clear();  // PreparedData then names both sizes.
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

/// Trees and the whole database need different tensors.
void adopt_fanout(const Recipe& recipe, Schema& schema) {
  if (recipe.fanout.empty() != schema.fanout.empty()) {
    fail("the model was trained ", recipe.fanout.empty() ? "with" : "without",
         " --fanout, and on related tables it must go on so");
  }
  schema.fanout = recipe.fanout;
}

void check_options(const TrainOptions& options, Level level) {
  if (options.execution.precision == Precision::fp16)
    fail("training takes fp32 or bf16, as small gradients would vanish in fp16");
  check_ranges(options, level);
  if (!(options.checkpoint_seconds >= 0) || std::isinf(options.checkpoint_seconds))
    fail("the time between checkpoints must be 0 or more, not ", options.checkpoint_seconds);
  if (seed_count(options) > 1 && !(options.checkpoint.empty() && options.resume.empty()))
    fail("a checkpoint holds one run, not ", seed_count(options));
  if (options.ensemble > 1 && level == Level::links) fail("an ensemble is for nodes and graphs");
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
void fit_blocks(const PredictionTask& task, const Recipe& recipe, Model& model) {
  const Dataset& dataset = task.dataset;
  Blocks& blocks = model.blocks.emplace(*recipe.blocks);
  blocks.features = dataset.features.columns;
  model.edges.directions = recipe.bidirectional;
  model.preprocessing.directed |= recipe.bidirectional;
  model.edges.feature_names = dataset.edge_feature_names;
  std::vector<Index> edges = edges_into(dataset.edges, nodes_to_measure(dataset));
  task.drop_held_out(edges);
  model.edges.scaling.missing_flags = columns_with_gaps(dataset.edge_features, edges);
  model.edges.repeats = recipe.edge_repeats && has_repeats(dataset.edges, edges);
  std::vector<std::string>& ids = model.preprocessing.node_ids;
  if (model.preprocessing.node_vectors && ids.empty()) {
    for (Index node = 0; node < dataset.nodes(); ++node) ids.push_back(dataset.id(node));
    model.preprocessing.node_sides = dataset.sides;
  }

  task.fit_head(recipe, model);
}

void fit_layers(const PredictionTask& task, const Recipe& recipe, Model& model) {
  const Dataset& dataset = task.dataset;
  // Attention only averages, so of data with no features it would learn nothing.
  model.preprocessing.degree |= is_constant_alone(dataset.feature_names);
  model.layers =
      layers_of(recipe, dataset.features.columns + added_input_count(model.preprocessing),
                std::max(dataset.outputs(), 1));
}

void check_fanout(const Recipe& recipe, const Model& model) {
  if (recipe.fanout.empty()) return;
  if (const std::size_t layers = attention_heads(model).size(); recipe.fanout.size() != layers) {
    fail("the model has ", counted(static_cast<Index>(layers), "layer"),
         " of attention, so the fan-out needs ", counted(static_cast<Index>(layers), "number"),
         ", not ", recipe.fanout.size());
  }
}

}  // namespace

std::vector<Layer> layers_of(const Recipe& recipe, Index features, Index outputs) {
  if (recipe.heads.size() != recipe.hidden.size() + 1) {
    fail("a model with ", counted(std::ssize(recipe.hidden), "hidden layer"), " needs ",
         recipe.hidden.size() + 1, " numbers of heads, not ", recipe.heads.size());
  }
  std::vector<Layer> layers;
  for (std::size_t index = 0; index < recipe.heads.size(); ++index) {
    const bool hidden = index < recipe.hidden.size();
    Layer layer{index == 0 ? features : layers.back().heads * layers.back().width,
                recipe.heads[index], hidden ? recipe.hidden[index] : outputs};
    if (recipe.residual && hidden && index > 0) {
      layer.residual = layer.inputs == layer.width ? Residual::identity : Residual::projected;
    }
    layers.push_back(layer);
    check_sizes(layers);  // Before the next layer multiplies them.
  }
  return layers;
}

Model specify_model(const PredictionTask& task, const TrainOptions& options) {
  const Dataset& dataset = task.dataset;
  const Recipe& recipe = options.recipe;
  check_options(options, dataset.level);
  validate(dataset);
  Model model{.attention = recipe.attention,
              .preprocessing = recipe.preprocessing,
              .feature_names = dataset.feature_names,
              .encoding = dataset.encoding};
  task.name_outputs(model);
  check_directions(options);
  model.readout.level = dataset.level;
  if (options.initial) {
    adopt(*options.initial, model);
    if (model.schema) adopt_fanout(recipe, *model.schema);
    model.draws_by_id = options.resume.empty() || options.initial->draws_by_id;
    model.labels_by_node =
        options.initial->labels_by_node || (options.resume.empty() && recipe.epochs > 0);
  } else {
    model.preprocessing.missing_flags =
        columns_with_gaps(dataset.features, nodes_to_measure(dataset));
    (recipe.blocks ? fit_blocks : fit_layers)(task, recipe, model);
  }
  check_sizes(model);
  if (!recipe.fanout.empty() && !task.can_sample())
    fail("a step takes whole graphs, so it has no fan-out");
  if (recipe.mask_per_head && model.blocks) fail("--mask-per-head is for the paper's model");
  check_fanout(recipe, model);
  return model;
}

}  // namespace cugat
