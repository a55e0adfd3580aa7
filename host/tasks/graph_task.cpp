// Predicting the labels of whole graphs.
#include <algorithm>

#include "cugat/molecules.h"
#include "host/batches/drawn_batches.h"
#include "host/config/presets.h"
#include "host/config/values.h"
#include "host/tasks/labelled_task.h"

namespace cugat {
namespace {

class GraphTask final : public LabelledTask {
 public:
  explicit GraphTask(const Dataset& data)
      : LabelledTask(data, {"graph", "graph", " graphs", "pooling"}, "edges") {}

  std::string describe_items() const override {
    return text(counted(dataset.items(), dataset.molecules ? "molecule" : "graph"), ", ",
                LabelledTask::describe_items());
  }
  std::string describe_head(const Recipe& recipe) const override {
    return ", pooling " + name_of(recipe.pooling);
  }
  void describe_data(Json& object) const override {
    object["graphs"] = dataset.items();
    if (!dataset.molecules) return;
    const MoleculeRows& rows = *dataset.molecules;
    object["smiles_column"] = rows.smiles_column;
    Json& unparsed = object["unparsed"] = Json::array();
    for (std::size_t row = 0; row < rows.ids.size(); ++row) {
      if (rows.graphs[row] < 0) unparsed.push_back(rows.ids[row]);
    }
  }

  void suit(Recipe& recipe) const override {
    if (has_roc_auc()) recipe.select = Selection::roc_auc;
    recipe.blocks->depth = 5;
    recipe.learning_rate = 0.003F;
    recipe.block_dropout = 0.1F;
    if (!dataset.molecules) return;
    recipe.attention = Attention::dot;  // Only here does a bond enter the message along it.
    recipe.batch_size = 32;
    recipe.block_dropout = 0.0F;
    recipe.weight_decay = 0.1F;
    recipe.average_weights = true;
    recipe.patience = 30;
    if (dataset.task != Task::regression) return;
    recipe.learning_rate = 0.01F;
    // The error on a few new scaffolds can be at its lowest by chance, long before the model is
    // good.
    recipe.warm_up = 40;
  }

  void vary(Recipe& recipe) const override { recipe.pooling = Pooling::attention; }
  int shallow_depth() const override { return 2; }
  bool can_sample() const override { return false; }
  InputUse input_use(const Recipe& /*recipe*/) const override { return InputUse::gathered; }

  void fit_head(const Recipe& recipe, Model& model) const override {
    LabelledTask::fit_head(recipe, model);
    const auto trained = [&](Index graph) { return dataset.split[graph] == Split::train; };
    model.readout.pooling = recipe.pooling;
    model.readout.typical_nodes =
        static_cast<float>(std::ranges::count_if(dataset.graph_ids, trained)) /
        static_cast<float>(examples(Split::train));
  }

  std::unique_ptr<BatchSource> batches(Engine& engine, const PreparedData& prepared,
                                       const TrainOptions& options,
                                       Split validating) const override {
    return std::make_unique<WholeGraphs>(engine, prepared, options,
                                         batch_size_of(options.recipe, dataset.level), validating);
  }
};

}  // namespace

std::unique_ptr<PredictionTask> graph_task(const Dataset& dataset) {
  return std::make_unique<GraphTask>(dataset);
}

}  // namespace cugat
