#include "host/config/presets.h"

#include "host/io/strings.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr Index kUsualGraphs = 128;
constexpr Index kUsualSeeds = 1024;

void set_rates(Recipe& recipe, float rate) {
  recipe.input_dropout = recipe.attention_dropout = recipe.feature_dropout = rate;
}

}  // namespace

Recipe preset(const std::string& name) {
  Recipe recipe;
  if (name == "pubmed") {
    recipe.heads = {8, 8};
    recipe.learning_rate = 0.01F;
    recipe.l2 = 1e-3F;
    recipe.select = Selection::loss;
  } else if (name == "ppi") {
    recipe.hidden = {256, 256};
    recipe.heads = {4, 4, 6};
    recipe.residual = true;
    recipe.preprocessing.normalization = Normalization::standard;
    recipe.l2 = 0.0F;
    recipe.batch_size = 2;
    set_rates(recipe, 0.0F);
  } else if (name == "gcn") {  // Kipf and Welling, 2017.
    recipe.hidden = {16};
    recipe.heads = {1, 1};
    recipe.attention = Attention::gcn;
    recipe.epochs = 200;
    recipe.learning_rate = 0.01F;
    recipe.l2_first_layer_only = true;
    set_rates(recipe, 0.0F);
    recipe.input_dropout = 0.5F;
  } else if (name == "general") {
    recipe.blocks.emplace();
    recipe.preprocessing = {
        .normalization = Normalization::ranks, .self_loops = false, .degree = true};
    recipe.learning_rate = 0.01F;
    recipe.l2 = 0.0F;
    recipe.select = Selection::metric;
    recipe.loss_after_perfect = true;
    set_rates(recipe, 0.0F);
    recipe.block_dropout = 0.2F;
  } else if (name != "cora" && name != "citeseer") {
    fail("there is no preset ", quote(name),
         "; choose general, cora, citeseer, pubmed, ppi or gcn");
  }
  return recipe;
}

Index batch_size_of(const Recipe& recipe, Level level) {
  const bool sampled = !recipe.fanout.empty();
  if (level == Level::links && !sampled) return 0;
  if (recipe.batch_size != 0) return recipe.batch_size;
  return sampled ? kUsualSeeds : level == Level::graphs ? kUsualGraphs : 0;
}

Recipe recipe_of(const Model& model, Recipe recipe) {
  recipe.hidden.clear();
  recipe.heads.clear();
  recipe.residual = false;
  for (const Layer& layer : model.layers) {
    if (&layer != &model.layers.back()) recipe.hidden.push_back(layer.width);
    recipe.heads.push_back(layer.heads);
    recipe.residual |= layer.residual != Residual::none;
  }
  recipe.blocks = model.blocks;
  recipe.attention = model.attention;
  recipe.bidirectional = model.edges.directions;
  recipe.pooling = model.readout.pooling;
  recipe.decoder = model.readout.decoder;
  recipe.walk_steps = model.readout.walk_steps;
  recipe.preprocessing = model.preprocessing;
  if (model.schema) recipe.fanout = model.schema->fanout;
  return recipe;
}

}  // namespace cugat
