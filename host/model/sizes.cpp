#include "host/model/sizes.h"

#include <algorithm>

#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/model/stage.h"

namespace cugat {
namespace {

constexpr int kMaxBlocks = 128;
/// LayerNorm's backward pass reads a row once for each 128 of its columns.
constexpr Index kMaxBlockColumns = 4096;

void check_heads(Index heads, Index width) {
  check_shape({heads, width});
  check_shape({heads, padded(width)});
}

void check_sizes(const Blocks& blocks) {
  if (blocks.depth < 1 || blocks.depth > kMaxBlocks) {
    fail("the depth must be from 1 to ", kMaxBlocks, ", not ", blocks.depth);
  }
  check_heads(blocks.heads, blocks.width);
  if (blocks.heads * blocks.width > kMaxBlockColumns) {
    fail("a block may be ", kMaxBlockColumns, " wide, not ", blocks.heads, " x ", blocks.width);
  }
  if (blocks.features < 1 || blocks.features > kMaxFeatures)
    fail("the model has ", blocks.features, " features");
  naming("the head", [&] { check_heads(1, blocks.outputs); });
}

}  // namespace

void check_sizes(const std::vector<Layer>& layers) {
  if (layers.empty() || layers.size() > kMaxLayers) {
    fail("a model has from 1 to ", kMaxLayers, " layers, not ", layers.size());
  }
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Layer& layer = layers[index];
    naming(text("layer ", index), [&] {
      check_heads(layer.heads, layer.width);
      if (layer.inputs < 1 || layer.inputs > kMaxFeatures) fail("it has ", layer.inputs, " inputs");
      if (index > 0 && layer.inputs != layers[index - 1].heads * layers[index - 1].width) {
        fail("it takes ", layer.inputs, " inputs, but the layer before gives ",
             layers[index - 1].heads, " x ", layers[index - 1].width);
      }
      if (layer.residual == Residual::identity && layer.inputs != layer.width) {
        fail("an identity residual needs ", layer.width, " inputs, not ", layer.inputs);
      }
    });
  }
}

void check_sizes(const Model& model) {
  if (model.blocks) {
    if (!model.layers.empty()) fail("a model has layers or blocks, not both");
    return check_sizes(*model.blocks);
  }
  check_sizes(model.layers);
  if (is_dynamic(model.attention)) fail("only the general recipe takes gatv2 or dot attention");
  if (model.preprocessing.normalization == Normalization::ranks || model.preprocessing.degree) {
    fail("only the general recipe takes ranks or the degree as inputs");
  }
}

Index feature_count(const Model& model) {
  return model.blocks ? model.blocks->features : model.layers.front().inputs;
}

Index input_count(const Model& model) {
  const Preprocessing& input = model.preprocessing;
  const auto ranked =
      std::ranges::count_if(input.quantiles, [](const auto& knots) { return !knots.empty(); });
  return feature_count(model) + static_cast<Index>(ranked) + (input.degree ? 1 : 0);
}

Index edge_input_count(const Model& /*model*/) { return 0; }

Index label_columns(const Model& model) {
  if (!model.blocks || !model.blocks->label_inputs) return 0;
  return model.blocks->outputs * (model.task == Task::classes ? 1 : 2);
}

Index output_count(const Model& model) {
  return model.blocks ? model.blocks->outputs : model.layers.back().width;
}

std::vector<Index> attention_heads(const Model& model) {
  if (model.blocks) return std::vector<Index>(model.blocks->depth, model.blocks->heads);
  std::vector<Index> heads;
  heads.reserve(model.layers.size());
  for (const Layer& layer : model.layers) heads.push_back(layer.heads);
  return heads;
}

}  // namespace cugat
