#include "host/train/recipe.h"

#include <algorithm>
#include <array>

#include "host/config/presets.h"
#include "host/model/preprocess/features.h"
#include "host/model/sizes.h"
#include "host/tasks/prediction_task.h"

namespace cugat {
namespace {

// For sampled steps. More features than this are standardised as they are gathered, not copied.
constexpr std::size_t kMaxRankedCells = 1 << 23;
constexpr std::array kUsualFanout{10, 10, 5};
constexpr float kSampledLearningRate = 0.003F;
/// The patience is about this many steps, within these epochs.
constexpr std::int64_t kPatientSteps = 600;
constexpr std::int64_t kMinPatience = 5;
constexpr std::int64_t kWarmUpSteps = 150;

}  // namespace

Recipe default_recipe(const Dataset& dataset, Attention attention) {
  const bool has_own = dataset.name == "pubmed" || dataset.name == "ppi";
  Recipe recipe = preset(attention == Attention::gcn ? "gcn" : has_own ? dataset.name : "cora");
  recipe.attention = attention;
  recipe.preprocessing.normalization =
      is_bag_of_words(dataset) ? Normalization::rows : Normalization::standard;
  return recipe;
}

Recipe general_recipe(const Dataset& dataset) {
  validate(dataset);
  Recipe recipe = preset("general");
  task_for(dataset)->suit(recipe);
  return recipe;
}

void use_sampling(Recipe& recipe, const Dataset& dataset, std::vector<Index> fanout) {
  if (recipe.blocks) {
    int& depth = recipe.blocks->depth;
    if (fanout.size() > 1) {
      depth = static_cast<int>(fanout.size());
    } else if (depth > std::ssize(kUsualFanout) && !dataset.database &&
               depth == general_recipe(dataset).blocks->depth) {
      depth = kUsualFanout.size();  // Each layer multiplies a sample.
    }
  }
  const std::size_t layers =
      recipe.blocks ? std::max(recipe.blocks->depth, 1) : recipe.heads.size();
  if (fanout.empty())
    fanout.assign(kUsualFanout.begin(),
                  kUsualFanout.begin() + std::min(layers, kUsualFanout.size()));
  if (fanout.size() == 1 || std::ranges::equal(fanout, kUsualFanout))
    fanout.resize(std::max(layers, fanout.size()), Index{fanout.back()});
  recipe.fanout = std::move(fanout);
  if (!recipe.blocks) return;

  const Recipe usual = preset("general");
  const std::int64_t steps =
      task_for(dataset)->examples(Split::train) / batch_size_of(recipe, dataset.level) + 1;
  // A ranker's patience and warm-up count epochs of several whole-graph steps.
  const bool ranks = recipe.decoder != Decoder::dot;
  if (ranks && recipe.warm_up < recipe.epochs)
    recipe.warm_up = static_cast<int>(std::min<std::int64_t>(recipe.warm_up, kWarmUpSteps / steps));
  if (recipe.patience == usual.patience || ranks)
    recipe.patience = static_cast<int>(
        std::min<std::int64_t>(std::max(kPatientSteps / steps, kMinPatience), recipe.patience));
  if (recipe.learning_rate == usual.learning_rate && steps > 1)
    recipe.learning_rate = kSampledLearningRate;
  Preprocessing& input = recipe.preprocessing;
  if (input.normalization == Normalization::ranks && input.mean.empty() &&
      !dataset.features.sparse() && dataset.features.cells().size() > kMaxRankedCells &&
      !is_bag_of_words(dataset)) {
    input.normalization = Normalization::standard;
  }
}

bool fall_back_on_sampling(TrainOptions& options, const Dataset& dataset) {
  Recipe& recipe = options.recipe;
  if (!recipe.fanout.empty() || !task_for(dataset)->can_sample() || recipe.preprocessing.hops != 1)
    return false;
  if (options.initial && options.initial->schema) return false;
  if (!dataset.graph_ids.empty() || !recipe.blocks) recipe.batch_size = 0;  // It counted graphs.
  use_sampling(recipe, dataset, {});
  if (options.initial) {
    recipe.fanout.resize(attention_heads(*options.initial).size(), kUsualFanout.back());
    if (recipe.blocks) recipe.blocks->depth = static_cast<int>(recipe.fanout.size());
  }
  return true;
}

}  // namespace cugat
