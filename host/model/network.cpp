#include "host/model/network.h"

#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/model/stages/stages.h"
#include "host/model/tables/table_tensors.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr Index kScorerWidth = 32;
/// Of a ranker's learning rate, which is its encoder's.
constexpr float kBlockRate = 0.05F, kScorerRate = 2.5F;
/// Of the recipe's rate. At the whole of it, Adam gives each rare word a label within a few steps.
constexpr float kWideTableRate = 0.1F;

/// Ends the last segment before the next stage, and begins one there.
void begin_segment(Network& network, const Heads& inputs, bool attends) {
  network.segments.back().end = network.stages.size();
  network.segments.push_back({network.stages.size(), 0, inputs, attends});
}

void add_layers(Network& network, const Model& model, Heads inputs) {
  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    const Layer& layer = model.layers[index];
    AttentionStage stage{
        index, inputs, {layer.heads, layer.width}, model.attention, layer.residual};
    stage.gives_logits = index + 1 == model.layers.size();
    if (!stage.gives_logits) {
      stage.activation = model.attention == Attention::gcn ? Activation::relu : Activation::elu;
      stage.dropout = {&DropoutRates::input, index + 1, model.layers[index + 1].heads};
    }
    if (index > 0) begin_segment(network, inputs, true);
    network.last_layer = network.stages.size();
    network.stages.push_back(attention_stage(network.tensors, text("layers.", index), stage));
    if (index == 0) network.first_layer_size = network.tensors.trained_size();
    inputs = stage.outputs;
  }
  network.stages.push_back(mean_heads_stage());
}

/// The general model: an encoder, the blocks, the pooling if it predicts graphs, and a linear head.
/// A block is the paper's layer with a projected residual, which is the node's own path. The
/// normalisation after it adds its result to the stream.
void add_blocks(Network& network, const Model& model, const Heads& inputs) {
  const Blocks& blocks = *model.blocks;
  const Heads heads{blocks.heads, blocks.width};
  TensorTable& table = network.tensors;
  std::vector<Stage>& stages = network.stages;

  stages.push_back(linear_stage(table, "encoder",
                                {.inputs = inputs,
                                 .outputs = heads,
                                 .activation = Activation::relu,
                                 .dropout = {&DropoutRates::block, 1},
                                 .label_columns = label_columns(model),
                                 .labels_are_targets = model.task == Task::regression}));
  network.first_layer_size = table.trained_size();
  for (std::size_t index = 0; index < static_cast<std::size_t>(blocks.depth); ++index) {
    const std::string name = text("blocks.", index);
    begin_segment(network, heads, true);
    stages.push_back(normalize_stage(table, name + ".norm", heads, index));
    const auto stage = is_dynamic(model.attention) ? dynamic_attention_stage : attention_stage;
    stages.push_back(stage(table, name,
                           {.layer = index,
                            .inputs = heads,
                            .outputs = heads,
                            .attention = model.attention,
                            .residual = Residual::projected,
                            .activation = Activation::relu,
                            .dropout = {&DropoutRates::block, index + 2},
                            .edge_inputs = edge_input_count(model)}));
  }
  begin_segment(network, heads, false);
  stages.push_back(normalize_stage(table, "norm", heads, std::nullopt));

  const Readout& readout = model.readout;
  if (pools(model)) {
    stages.push_back(pool_stage(table, heads, readout));
    stages.push_back(linear_stage(
        table, "readout",
        {.inputs = pooled_heads(heads, readout.pooling),
         .outputs = heads,
         .activation = Activation::relu,
         .dropout = {&DropoutRates::block, static_cast<std::size_t>(blocks.depth) + 2}}));
  }
  network.last_layer = stages.size();
  stages.push_back(linear_stage(table, "head",
                                {.inputs = heads,
                                 .outputs = {readout.two_vectors ? 2 : 1, blocks.outputs},
                                 .gives_logits = true}));
}

/// The general model over related tables, whose matrices are of one table or one relation each.
void add_table_blocks(Network& network, const Model& model) {
  TensorTable& table = network.tensors;
  std::vector<Stage>& stages = network.stages;
  network.tables = std::make_shared<TableTensors>(table, model);
  const Heads heads = network.tables->heads;

  stages.push_back(table_encoder_stage(network.tables));
  network.first_layer_size = network.tables->encoder_size;
  if (const std::int64_t inputs = network.tables->sparse_inputs; inputs > 0)
    network.groups.push_back({inputs * heads.padded_columns(), kWideTableRate});
  for (std::size_t index = 0; index < network.tables->blocks.size(); ++index) {
    stages.push_back(normalize_stage(table, text("blocks.", index, ".norm"), heads, index));
    stages.push_back(table_attention_stage(network.tables, index));
  }
  stages.push_back(normalize_stage(table, "norm", heads, std::nullopt));
  network.last_layer = stages.size();
  stages.push_back(
      linear_stage(table, "head",
                   {.inputs = heads, .outputs = {1, model.blocks->outputs}, .gives_logits = true}));
}

/// A ranker's stages after its vectors run only in a training step, or as Network::scorer.
Stage unless_validating(Stage stage) {
  return {stage.name, [emit = std::move(stage.emit)](PassBuilder& pass, const Activations& input) {
            return pass.options.purpose == Purpose::validate ? input : emit(pass, input);
          }};
}

/// A ranker's vectors. The network is linear but for its attention, and starts by adding to each
/// node's row the weighted mean of its neighbours'. It has little to learn, and does so slowly.
void add_linear_blocks(Network& network, const Model& model, const Heads& inputs) {
  const Blocks& blocks = *model.blocks;
  const Heads heads{blocks.heads, blocks.width};
  TensorTable& table = network.tensors;
  std::vector<Stage>& stages = network.stages;

  stages.push_back(
      linear_stage(table, "encoder",
                   {.inputs = inputs, .outputs = heads, .dropout = {&DropoutRates::block, 1}}));
  network.first_layer_size = table.trained_size();
  network.groups.push_back({table.trained_size()});
  for (std::size_t index = 0; index < static_cast<std::size_t>(blocks.depth); ++index) {
    begin_segment(network, heads, true);
    const auto stage = is_dynamic(model.attention) ? dynamic_attention_stage : attention_stage;
    stages.push_back(stage(table, text("blocks.", index),
                           {.layer = index,
                            .inputs = heads,
                            .outputs = heads,
                            .attention = model.attention,
                            .residual = Residual::projected,
                            .edge_inputs = edge_input_count(model),
                            .starts_as_identity = true}));
  }
  begin_segment(network, heads, false);
  network.last_layer = stages.size();
  stages.push_back(linear_stage(table, "head",
                                {.inputs = heads,
                                 .outputs = {model.readout.two_vectors ? 2 : 1, blocks.outputs},
                                 .starts_as_identity = true}));
  stages.push_back(unit_stage());
  network.groups.push_back({table.trained_size(), kBlockRate});
}

void add_scorer(Network& network, const PairLayout& layout) {
  std::vector<Stage>& stages = network.stages;
  const Heads features{1, layout.count()}, hidden{1, kScorerWidth};
  stages.push_back(unless_validating(ranking_stage(layout)));
  network.scorer = {stages.size(), stages.size() + 2, features};
  stages.push_back(unless_validating(
      linear_stage(network.tensors, "scorer.hidden",
                   {.inputs = features, .outputs = hidden, .activation = Activation::relu})));
  stages.push_back(unless_validating(
      linear_stage(network.tensors, "scorer.head", {.inputs = hidden, .outputs = {1, 1}})));
  network.groups.push_back({network.tensors.trained_size(), kScorerRate, false});
}

}  // namespace

Network network_of(const Model& model) {
  check_sizes(model);
  const Heads inputs{1, input_count(model)};
  Network network{.segments = {{.attends = !model.blocks}}};
  if (!model.schema) {
    network.stages.push_back(
        inputs_stage(inputs.width, model.blocks ? 1 : model.layers.front().heads));
  }
  if (model.schema) {
    add_table_blocks(network, model);
  } else if (is_ranker(model)) {
    add_linear_blocks(network, model, inputs);
  } else if (model.blocks) {
    add_blocks(network, model, inputs);
  } else {
    add_layers(network, model, inputs);
  }
  network.segments.back().end = network.stages.size();
  if (is_ranker(model)) {
    add_scorer(network, pair_layout(model));
  } else {
    if (decodes_pairs(model)) network.stages.push_back(decoder_stage(network.tensors));
    network.groups.push_back({network.tensors.trained_size()});
  }
  network.stages.push_back(objective_stage());
  return network;
}

}  // namespace cugat
