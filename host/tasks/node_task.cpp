// Predicting the labels of nodes.
#include <algorithm>
#include <cmath>

#include "host/batches/drawn_batches.h"
#include "host/batches/fixed_batches.h"
#include "host/config/presets.h"
#include "host/model/preprocess/features.h"
#include "host/model/preprocess/wide_columns.h"
#include "host/tasks/labelled_task.h"

namespace cugat {
namespace {

// With less to learn from than these, the general recipe regularises more.
constexpr double kMinLabelsPerFeature = 4;
constexpr double kMinLabelBits = 4000;
// Its depth, for the typical distance of two nodes.
constexpr double kBlocksPerHop = 1.5;
constexpr int kMinDepth = 3;
constexpr int kMaxDepth = 6;
/// A graph with more edges would be sorted only to show that its nodes are close.
constexpr std::size_t kMaxMeasuredEdges = 1 << 24;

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

class NodeTask final : public LabelledTask {
 public:
  explicit NodeTask(const Dataset& data)
      : LabelledTask(data, {"node", "id", "", "label_inputs"}, "graph") {}

  void suit(Recipe& recipe) const override {
    recipe.try_label_inputs = true;
    recipe.blind_steps = kBlindSteps;
    if (has_roc_auc()) recipe.select = Selection::roc_auc;
    const auto labelled = static_cast<double>(examples(Split::train));
    if (labelled < kMinLabelsPerFeature * effective_features(dataset)) {
      recipe.blocks->depth = 2;
      recipe.learning_rate = 0.005F;
      recipe.weight_decay = 0.1F;
      recipe.input_dropout = recipe.block_dropout = 0.5F;
      return;
    }
    const double depth = std::round(kBlocksPerHop * typical_distance(dataset));
    recipe.blocks->depth = static_cast<int>(std::clamp<double>(depth, kMinDepth, kMaxDepth));
    if (dataset.task == Task::classes && labelled * std::log2(dataset.outputs()) < kMinLabelBits)
      recipe.block_dropout = 0.4F;
  }

  void vary(Recipe& recipe) const override { recipe.blocks->label_inputs = true; }

  std::unique_ptr<BatchSource> batches(Engine& engine, const PreparedData& prepared,
                                       const TrainOptions& options,
                                       Split validating) const override {
    if (options.recipe.fanout.empty())
      return std::make_unique<FixedBatches>(engine, prepared, options, validating);
    return std::make_unique<SampledNodes>(engine, prepared, options,
                                          batch_size_of(options.recipe, dataset.level), validating);
  }
};

}  // namespace

std::unique_ptr<PredictionTask> node_task(const Dataset& dataset) {
  return std::make_unique<NodeTask>(dataset);
}

}  // namespace cugat
