#include "host/tasks/links/link_recipe.h"

#include <algorithm>

#include "host/config/presets.h"
#include "host/io/made_features.h"
#include "host/model/preprocess/wide_columns.h"

namespace cugat {
namespace {

/// Links of nodes with fewer features are learned with a vector for each node.
constexpr Index kMinLinkFeatures = 32;
/// The lists of a scorer that has barely begun may win a small validation by luck.
constexpr int kWarmUpEpochs = 15;
/// With no validation links. Most graphs have reached their best by then.
constexpr int kBlindEpochs = 50;
/// The multiply-adds that the walks from all sources may take: a few minutes of two CPU cores.
constexpr double kWalkBudget = 1e12;

int usual_walk_steps(const Dataset& dataset, std::int64_t links) {
  const bool two_sided = !dataset.sides.empty();
  const double sources = static_cast<double>(
      two_sided ? std::ranges::count(dataset.sides, Side::source) : dataset.nodes());
  // The first step costs next to nothing.
  const double steps =
      1 + kWalkBudget / std::max(sources * static_cast<double>(links) * (two_sided ? 1 : 2), 1.0);
  if (steps < 3) return 0;
  return two_sided ? (static_cast<int>(std::min(steps, 9.0)) - 1) / 2 * 2 + 1
                   : static_cast<int>(std::min(steps, 8.0));
}

}  // namespace

Decoder usual_decoder(const Dataset& dataset, std::int64_t links) {
  // Vectors that know only ids add nothing to the walks of a one-sided graph.
  const bool ids_alone = is_constant_alone(dataset.feature_names) &&
                         dataset.edge_features.columns == 0 && dataset.sides.empty();
  return ids_alone && usual_walk_steps(dataset, links) > 0 ? Decoder::walks : Decoder::both;
}

void suit_links(Recipe& recipe, Decoder decoder, const Dataset& dataset, std::int64_t links) {
  const Recipe general = preset("general");
  const bool ranks = decoder != Decoder::dot;
  // Of two sides, often only one has features.
  const bool by_ids =
      effective_features(dataset) < kMinLinkFeatures || (ranks && !dataset.sides.empty());
  recipe.decoder = decoder;
  recipe.walk_steps = ranks ? usual_walk_steps(dataset, links) : 0;
  recipe.select = ranks ? Selection::lists : Selection::roc_auc;
  recipe.average_weights = ranks;
  recipe.learning_rate = ranks ? 0.02F : general.learning_rate;
  recipe.weight_decay = ranks ? 0.1F : general.weight_decay;
  recipe.block_dropout = ranks ? 0.3F : general.block_dropout;
  recipe.input_dropout = ranks && !by_ids ? 0.5F : general.input_dropout;
  // A ranker sees its training links, so they cannot stand in for a validation.
  const bool is_blind = ranks && std::ranges::count(dataset.edge_split, Split::validation) == 0;
  recipe.warm_up = is_blind ? general.epochs : ranks ? kWarmUpEpochs : 0;
  recipe.epochs = is_blind ? kBlindEpochs : general.epochs;
  recipe.hidden_links = ranks ? 0.1F : general.hidden_links;
  recipe.patience = ranks ? 20 : general.patience;
  recipe.preprocessing.node_vectors = by_ids;
}

}  // namespace cugat
