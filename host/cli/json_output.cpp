#include "host/cli/json_output.h"

#include <fmt/core.h>

#include "host/cli/spread.h"
#include "host/cli/wording.h"
#include "host/io/strings.h"

namespace cugat::cli {
namespace {

/// 0.005 for 0.005F, not 0.004999999888241291. It reads back as the same float.
double shortest(float value) { return parse_number(fmt::format("{}", value)).value_or(value); }

Json start_result(const Dataset& dataset, Task task, const DeviceInfo& device) {
  Json object;
  object["device"] = device.kind;
  object["device_name"] = device.name;
  object["data"] = dataset.name;
  object["task"] = name_of(task);
  object["metric"] = task == Task::classes      ? "accuracy"
                     : task == Task::multilabel ? "micro_f1"
                                                : "r2";
  return object;
}

void add_metrics(Json& object, const std::string& split, const std::optional<Metrics>& metrics) {
  object[split + "_metric"] = metrics ? Json(metrics->metric) : Json();
  object[split + "_loss"] = metrics ? Json(metrics->loss) : Json();
  if (metrics && metrics->roc_auc) object[split + "_roc_auc"] = *metrics->roc_auc;
  if (metrics && metrics->rmse) object[split + "_rmse"] = *metrics->rmse;
  if (metrics && !metrics->r2_each.empty()) object[split + "_r2_each"] = metrics->r2_each;
  if (metrics && metrics->average_precision)
    object[split + "_average_precision"] = *metrics->average_precision;
  if (metrics && metrics->macro_f1) object[split + "_macro_f1"] = *metrics->macro_f1;
}

Json recipe_object(const Recipe& recipe) {
  Json object;
  const std::optional<Blocks>& blocks = recipe.blocks;
  object["model"] = blocks ? "general" : "paper";
  object["hidden"] = blocks ? std::vector<Index>(blocks->depth, blocks->width) : recipe.hidden;
  object["heads"] = blocks ? std::vector<Index>(blocks->depth, blocks->heads) : recipe.heads;
  object["residual"] = blocks || recipe.residual;
  if (blocks) {
    object["depth"] = blocks->depth;
    object["width"] = blocks->heads * blocks->width;
    object["label_inputs"] = blocks->label_inputs;
    object["dropout"] = shortest(recipe.block_dropout);
  }
  object["attention"] = name_of(recipe.attention);
  add_preprocessing(object, recipe.preprocessing);
  object["epochs"] = recipe.epochs;
  object["patience"] = recipe.patience;
  object["lr"] = shortest(recipe.learning_rate);
  object["l2"] = shortest(recipe.l2);
  object["input_dropout"] = shortest(recipe.input_dropout);
  object["attention_dropout"] = shortest(recipe.attention_dropout);
  object["feature_dropout"] = shortest(recipe.feature_dropout);
  object["batch_graphs"] = recipe.batch_graphs;
  object["select"] = name_of(recipe.select);
  object["weight_decay"] = shortest(recipe.weight_decay);
  object["class_weights"] = recipe.balanced_classes ? "balanced" : "none";
  return object;
}

Json run_object(const Run& run, const SplitStudy& split) {
  const auto series = [&](float EpochRecord::* member) {
    Json values = Json::array();
    for (const EpochRecord& record : run.history) values.push_back(shortest(record.*member));
    return values;
  };
  Json object;
  object["seed"] = run.seed;
  object["split_index"] = split.index;
  object["epochs"] = run.history.size();
  object["best_epoch"] = run.best_epoch;
  add_metrics(object, "val", run.validation);
  add_metrics(object, "test", run.test);
  object["seconds_per_epoch"] = run.seconds_per_epoch;
  object["history"]["train_loss"] = series(&EpochRecord::train_loss);
  object["history"]["val_loss"] = series(&EpochRecord::val_loss);
  object["history"]["val_metric"] = series(&EpochRecord::val_metric);
  if (split.recipe.select == Selection::roc_auc)
    object["history"]["val_roc_auc"] = series(&EpochRecord::val_roc_auc);
  return object;
}

Json baselines_object(const Baselines& baselines) {
  const std::string part = baselines.split == Split::test ? "test" : "val";
  Json object;
  add_metrics(object["no_graph"], part, baselines.no_graph);
  add_metrics(object["constant"], part, baselines.constant);
  return object;
}

Json tuning_array(const Study& study) {
  Json trials = Json::array();
  for (const SplitStudy& split : study.splits) {
    for (std::size_t index = 0; index < split.trials.size(); ++index) {
      const auto& [recipe, epochs, merit] = split.trials[index];
      const bool by_loss = recipe.select == Selection::both || recipe.select == Selection::loss;
      trials.push_back({{"split_index", split.index},
                        {"recipe", recipe_object(recipe)},
                        {"epochs", epochs},
                        {"val_score", by_loss ? -merit : merit},
                        {"chosen", index == split.winner}});
    }
  }
  return trials;
}

}  // namespace

void print(const Json& object, Console& console) {
  constexpr bool kOnlyAscii = true;  // Users' text cannot then steer a terminal.
  console.print(object.dump(-1, ' ', kOnlyAscii, Json::error_handler_t::replace) + '\n');
}

void add_preprocessing(Json& object, const Preprocessing& preprocessing) {
  object["directed"] = preprocessing.directed;
  object["hops"] = preprocessing.hops == kAllHops ? Json("all") : Json(preprocessing.hops);
  object["normalize"] = name_of(preprocessing.normalization);
}

Json to_json(const Dataset& dataset, const Study& study) {
  const TrainResult& result = study.result;
  Json object = start_result(dataset, dataset.task, result.device);
  const std::optional<Spread> spread = test_spread(result.runs);
  object["test_metric_mean"] = spread ? Json(spread->mean) : Json();
  object["test_metric_deviation"] = spread ? Json(spread->deviation) : Json();
  if (const std::optional<Spread> auc = roc_auc_spread(result.runs)) {
    object["test_roc_auc_mean"] = auc->mean;
    object["test_roc_auc_deviation"] = auc->deviation;
  }
  object["interrupted"] = result.interrupted;
  std::vector<std::string> notes = dataset.notes;
  notes.insert(notes.end(), result.notes.begin(), result.notes.end());
  object["notes"] = notes;
  object["warnings"] = result.warnings;
  object["edge_feature_names"] = result.model.edges.feature_names;
  object["recipe"] = recipe_object(study.recipe());
  if (const std::optional<Baselines> baselines = study.baselines())
    object["baselines"] = baselines_object(*baselines);
  if (!study.splits.front().trials.empty()) object["tuning"] = tuning_array(study);
  object["best_run"] = result.best_run;
  Json& runs = object["runs"] = Json::array();
  for (const SplitStudy& split : study.splits) {
    for (std::size_t count = 0; count < split.runs; ++count)
      runs.push_back(run_object(result.runs[runs.size()], split));
  }
  return object;
}

Json to_json(const Dataset& dataset, Task task, const Prediction& prediction) {
  Json object = start_result(dataset, task, prediction.device);
  object["nodes"] = dataset.nodes();
  add_metrics(object, "train", prediction.train);
  add_metrics(object, "val", prediction.validation);
  add_metrics(object, "test", prediction.test);
  object["notes"] = dataset.notes;
  return object;
}

}  // namespace cugat::cli
