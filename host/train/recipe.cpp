#include "host/train/recipe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "host/io/strings.h"
#include "host/model/features.h"
#include "host/model/links.h"
#include "host/model/sizes.h"
#include "host/model/truth.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr int kMaxEpochs = 10'000'000;
constexpr int kMaxRuns = 100'000;
// With less to learn from than these, the general recipe regularises more.
constexpr double kMinLabelsPerFeature = 4;
constexpr double kMinLabelBits = 4000;
// Its depth, for the typical distance of two nodes.
constexpr double kBlocksPerHop = 1.5;
constexpr int kMinDepth = 3;
constexpr int kMaxDepth = 6;
/// A graph with more edges would be sorted only to show that its nodes are close.
constexpr std::size_t kMaxMeasuredEdges = 1 << 24;
/// Links of nodes with fewer features are learned with a vector for each node.
constexpr Index kMinLinkFeatures = 32;
constexpr Index kUsualGraphs = 128;
constexpr Index kUsualSeeds = 1024;
// For sampled steps. More features than this are standardised as they are gathered, not copied.
constexpr std::size_t kMaxRankedCells = 1 << 23;
constexpr std::array kUsualFanout{10, 10, 5};
constexpr float kSampledLearningRate = 0.003F;
/// The patience is about this many steps, within these epochs.
constexpr std::int64_t kPatientSteps = 600;
constexpr std::int64_t kMinPatience = 5;

void check_count(const char* name, int value, int least,
                 int most = std::numeric_limits<int>::max()) {
  if (value < least) fail(name, " must be at least ", least, ", not ", value);
  if (value > most) fail(name, " must be at most ", most, ", not ", value);
}

void check_size(const char* name, double value) {
  if (!(value >= 0) || std::isinf(value)) fail(name, " must be 0 or more, not ", value);
}

void check_rate(const char* name, float rate) {
  if (!(rate >= 0 && rate < 1)) fail(name, " must be at least 0 and less than 1, not ", rate);
}

void set_dropout(Recipe& recipe, float rate) {
  recipe.input_dropout = recipe.attention_dropout = recipe.feature_dropout = rate;
}

/// How many hops apart two nodes would be in a random graph with these degrees.
double typical_distance(const Dataset& dataset) {
  if (dataset.edges.sources.size() > kMaxMeasuredEdges) return 0;
  double sum = 0;
  double squares = 0;
  for (const float log_degree : log_degrees(dataset, /*directed=*/false)) {
    sum += std::exp(log_degree);
    squares += std::exp(2 * log_degree);
  }
  const double graphs = dataset.graph_ids.empty() ? 1 : std::ranges::max(dataset.graph_ids) + 1;
  return squares > sum ? std::log(dataset.nodes() / graphs) / std::log(squares / sum) : 0;
}

void suit_graphs(Recipe& recipe) {
  recipe.blocks->depth = 5;
  recipe.learning_rate = 0.003F;
  recipe.block_dropout = 0.1F;
}

void suit_links(Recipe& recipe, const Dataset& dataset) {
  recipe.blocks->depth = 2;
  recipe.preprocessing.degree = false;
  recipe.preprocessing.node_vectors = dataset.features.columns < kMinLinkFeatures;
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
    recipe.batch_graphs = 2;
    set_dropout(recipe, 0.0F);
  } else if (name == "gcn") {  // Kipf and Welling, 2017.
    recipe.hidden = {16};
    recipe.heads = {1, 1};
    recipe.attention = Attention::gcn;
    recipe.epochs = 200;
    recipe.learning_rate = 0.01F;
    recipe.l2_first_layer_only = true;
    set_dropout(recipe, 0.0F);
    recipe.input_dropout = 0.5F;
  } else if (name == "general") {
    recipe.blocks.emplace();
    recipe.preprocessing = {
        .normalization = Normalization::ranks, .self_loops = false, .degree = true};
    recipe.learning_rate = 0.01F;
    recipe.l2 = 0.0F;
    recipe.select = Selection::metric;
    recipe.loss_after_perfect = true;
    set_dropout(recipe, 0.0F);
    recipe.block_dropout = 0.2F;
  } else if (name != "cora" && name != "citeseer") {
    fail("there is no preset ", quote(name),
         "; choose general, cora, citeseer, pubmed, ppi or gcn");
  }
  return recipe;
}

Recipe default_recipe(const Dataset& dataset, Attention attention) {
  const bool has_own = dataset.name == "pubmed" || dataset.name == "ppi";
  Recipe recipe = preset(attention == Attention::gcn ? "gcn" : has_own ? dataset.name : "cora");
  recipe.attention = attention;
  recipe.preprocessing.normalization =
      is_bag_of_words(dataset) ? Normalization::rows : Normalization::standard;
  return recipe;
}

bool has_roc_auc(const Dataset& dataset) {
  if (dataset.level == Level::links) return true;
  if (dataset.task != Task::classes || dataset.outputs() != 2) return false;
  std::vector<Index> nodes = items_in(dataset, Split::validation);
  if (nodes.empty()) nodes = items_in(dataset, Split::train);
  return std::ranges::any_of(
      nodes, [&](Index node) { return dataset.labels[node] != dataset.labels[nodes.front()]; });
}

Recipe general_recipe(const Dataset& dataset) {
  validate(dataset);
  Recipe recipe = preset("general");
  if (has_roc_auc(dataset)) recipe.select = Selection::roc_auc;
  if (dataset.level == Level::graphs) suit_graphs(recipe);
  if (dataset.level == Level::links) suit_links(recipe, dataset);
  if (dataset.level != Level::nodes) return recipe;
  const auto labels = static_cast<double>(std::ranges::count(dataset.split, Split::train));
  if (labels < kMinLabelsPerFeature * dataset.features.columns) {
    recipe.blocks->depth = 2;
    recipe.learning_rate = 0.005F;
    recipe.weight_decay = 0.1F;
    recipe.input_dropout = recipe.block_dropout = 0.5F;
    return recipe;
  }
  const double depth = std::round(kBlocksPerHop * typical_distance(dataset));
  recipe.blocks->depth = static_cast<int>(std::clamp<double>(depth, kMinDepth, kMaxDepth));
  if (dataset.task == Task::classes && labels * std::log2(dataset.outputs()) < kMinLabelBits) {
    recipe.block_dropout = 0.4F;
  }
  return recipe;
}

Index batch_size_of(const Recipe& recipe, Level level) {
  if (recipe.batch_size > 0) return recipe.batch_size;
  if (level != Level::graphs) return kUsualSeeds;
  return recipe.batch_graphs > 0 ? recipe.batch_graphs : kUsualGraphs;
}

void use_sampling(Recipe& recipe, const Dataset& dataset, std::vector<Index> fanout) {
  if (recipe.blocks) {
    int& depth = recipe.blocks->depth;
    if (fanout.size() > 1) {
      depth = static_cast<int>(fanout.size());
    } else if (depth > std::ssize(kUsualFanout) && depth == general_recipe(dataset).blocks->depth) {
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
  const std::int64_t examples =
      dataset.level == Level::links
          ? std::ranges::count(Links(dataset, /*is_directed=*/false).split, Split::train)
          : std::ranges::count(dataset.split, Split::train);
  const std::int64_t steps = examples / batch_size_of(recipe, dataset.level) + 1;
  if (recipe.patience == usual.patience)
    recipe.patience = static_cast<int>(
        std::clamp<std::int64_t>(kPatientSteps / steps, kMinPatience, usual.patience));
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
  if (!recipe.fanout.empty() || dataset.level == Level::graphs || recipe.preprocessing.hops != 1)
    return false;
  use_sampling(recipe, dataset, {});
  if (options.initial) {
    recipe.fanout.resize(attention_heads(*options.initial).size(), kUsualFanout.back());
    if (recipe.blocks) recipe.blocks->depth = static_cast<int>(recipe.fanout.size());
  }
  return true;
}

void check(const TrainOptions& options) {
  if (options.execution.precision == Precision::fp16)
    fail("training takes fp32 or bf16, as small gradients would vanish in fp16");
  const Recipe& recipe = options.recipe;
  check_count("the number of epochs", recipe.epochs, 0, kMaxEpochs);
  check_count("the patience", recipe.patience, 1);
  check_count("the number of graphs in a batch", recipe.batch_graphs, 0);
  check_count("the batch size", recipe.batch_size, 0);
  for (const Index fanout : recipe.fanout) {
    if (fanout != kAllNeighbours) check_count("a fan-out", fanout, 1);
  }
  if (!(recipe.hidden_links > 0 && recipe.hidden_links <= 1)) {
    fail("the share of links that a step hides must be above 0 and at most 1, not ",
         recipe.hidden_links);
  }
  check_size("the learning rate", recipe.learning_rate);
  check_size("the L2 factor", recipe.l2);
  check_size("the weight decay", recipe.weight_decay);
  check_rate("the dropout of the blocks", recipe.block_dropout);
  check_rate("the input dropout", recipe.input_dropout);
  check_rate("the attention dropout", recipe.attention_dropout);
  check_rate("the feature dropout", recipe.feature_dropout);
  check_count("the number of runs", options.runs, 1, kMaxRuns);
  check_count("the polling interval", options.poll_interval, 1);
  check_size("the time between checkpoints", options.checkpoint_seconds);
  if (options.runs > 1 && !(options.checkpoint.empty() && options.resume.empty())) {
    fail("a checkpoint holds one run, not ", options.runs);
  }
}

std::vector<Layer> layer_sizes(const Recipe& recipe, Index features, Index outputs) {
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

}  // namespace cugat
