#include "host/model/sizes.h"

#include "host/io/context.h"
#include "host/io/limits.h"
#include "host/model/preprocess/scaling.h"
#include "host/model/readout.h"
#include "host/model/stage.h"
#include "host/model/tables/layout.h"
#include "kernels/base/attention/dynamic_attention.h"

namespace cugat {
namespace {

constexpr int kMaxBlocks = 128, kMaxHops = 100;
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

Index scaled_edge_count(const Model& model) {
  const EdgeReading& edges = model.edges;
  return scaled_count(edges.scaling, static_cast<Index>(edges.feature_names.size())) +
         (edges.repeats ? 1 : 0);
}

void check_edge_reading(const Model& model) {
  const EdgeReading& edges = model.edges;
  if (!model.blocks && reads_edges(model)) {
    fail("only the general model reads the edges' features, repeats and directions");
  }
  if (edge_input_count(model) > kMaxEdgeFeatures) {
    fail("the edges' features make ", edge_input_count(model), " inputs, and the limit is ",
         kMaxEdgeFeatures, "; see --ignore-column");
  }
  if (std::ssize(edges.feature_names) > kMaxEdgeColumns) {
    fail("a model may have ", kMaxEdgeColumns, " edge features, not ", edges.feature_names.size());
  }
  if (edges.scaling.normalization != Normalization::ranks)
    fail("edge features are scaled by ranks");
  naming("the edges",
         [&] { check_scaling(edges.scaling, static_cast<Index>(edges.feature_names.size())); });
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
  check_edge_reading(model);
  check_readout(model);
  if (model.blocks) {
    if (!model.layers.empty()) fail("a model has layers or blocks, not both");
    check_sizes(*model.blocks);
  }
  if (model.schema) check_schema(model);
  if (model.blocks) return;
  check_sizes(model.layers);
  if (is_dynamic(model.attention)) fail("only the general recipe takes gatv2 or dot attention");
  if (model.preprocessing.normalization == Normalization::ranks)
    fail("only the general recipe takes ranks as inputs");
  if (feature_count(model) < 1) fail("the model has ", feature_count(model), " features");
}

void check_hops(int hops) {
  if (hops != kAllHops && (hops < 1 || hops > kMaxHops))
    fail("the number of hops must be from 1 to ", kMaxHops, ", or all, not ", hops);
}

Index feature_count(const Model& model) {
  if (model.blocks) return model.blocks->features;
  return model.layers.front().inputs - added_input_count(model.preprocessing);
}

Index added_input_count(const Preprocessing& preprocessing) {
  return static_cast<Index>(preprocessing.missing_flags.size()) + (preprocessing.degree ? 1 : 0);
}

Index input_count(const Model& model) {
  const Preprocessing& input = model.preprocessing;
  return scaled_count(input, feature_count(model)) + (input.degree ? 1 : 0) +
         edge_summary_count(model) + static_cast<Index>(input.node_ids.size());
}

Index edge_input_count(const Model& model) {
  if (is_fixed(model.attention)) return 0;
  return model.edges.directions ? 2 * scaled_edge_count(model) + 2 : scaled_edge_count(model);
}

Index edge_summary_count(const Model& model) {
  if (decodes_pairs(model)) return 0;  // They would show the hidden links.
  if (!model.edges.directions) return scaled_edge_count(model);
  return 2 * scaled_edge_count(model) + (model.preprocessing.degree ? 1 : 0);
}

bool reads_edges(const Model& model) {
  return model.edges.directions || model.edges.repeats || !model.edges.feature_names.empty();
}

bool attends_both_ways(const Model& model) {
  return !model.preprocessing.directed || model.edges.directions;
}

void check_one_way(const Preprocessing& asked, const Model& trained) {
  const auto contradicts = [](const Preprocessing& input) {
    return input.directed && input.hops == kAllHops;
  };
  if (!contradicts(asked) || contradicts(trained.preprocessing) || trained.edges.directions) return;
  fail("--hops all attends against the edges too, which --directed forbids; give a number of hops");
}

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
