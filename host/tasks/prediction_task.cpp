#include "host/tasks/prediction_task.h"

#include <algorithm>

#include "host/config/presets.h"
#include "host/model/names.h"

namespace cugat {

std::unique_ptr<PredictionTask> task_for(const Dataset& dataset) {
  switch (dataset.level) {
    case Level::graphs:
      return graph_task(dataset);
    case Level::links:
      return link_task(dataset);
    default:
      return dataset.database ? table_task(dataset) : node_task(dataset);
  }
}

std::string PredictionTask::describe_items() const { return counted(dataset.nodes(), "node"); }

std::string PredictionTask::describe_inputs() const {
  const Index of_edges = dataset.edge_features.columns;
  return text(counted(std::ssize(dataset.edges.sources), "edge"), " as given, ",
              counted(dataset.features.columns, "feature"),
              of_edges > 0 ? ", " + counted(of_edges, "edge feature") : "");
}

void PredictionTask::suit_depth(Recipe& recipe, int depth) const {
  recipe.blocks->depth = depth;
  if (std::ssize(recipe.fanout) > depth) recipe.fanout.resize(depth);
}

std::string PredictionTask::describe_batches(const Recipe& recipe) const {
  const Index size = batch_size_of(recipe, dataset.level);
  if (size == 0) return "";
  return counted(size, recipe.fanout.empty() ? "graph" : words.noun) + " a step";
}

std::int64_t PredictionTask::examples(Split part) const {
  return std::ranges::count(split(), part);
}

std::shared_ptr<const Dataset> PredictionTask::visible(const Model& /*model*/) const {
  return {std::shared_ptr<void>(), &dataset};  // It owns nothing.
}

PreparedData PredictionTask::prepare(const Model& model, const Execution& execution,
                                     InputUse use) const {
  if (dataset.level != model.readout.level) {
    fail("the model predicts ", name_of(model.readout.level), ", but the data was read for ",
         name_of(dataset.level));
  }
  if (model.schema && !dataset.database)
    fail("the model reads related tables, and this data is one graph");
  if (!model.schema && dataset.database)
    fail(
        "related tables need a general model that was made for them, and this one is of one graph");
  PreparedData prepared(visible(model), model, execution, use);
  prepared.labels = labels(prepared.model);
  return prepared;
}

}  // namespace cugat
