#include "host/cli/json_output.h"

#include <fmt/core.h>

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
}

Json recipe_object(const Recipe& recipe) {
  Json object;
  object["hidden"] = recipe.hidden;
  object["heads"] = recipe.heads;
  object["residual"] = recipe.residual;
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
  return object;
}

Json run_object(const Run& run) {
  const auto series = [&](float EpochRecord::* member) {
    Json values = Json::array();
    for (const EpochRecord& record : run.history) values.push_back(shortest(record.*member));
    return values;
  };
  Json object;
  object["seed"] = run.seed;
  object["epochs"] = run.history.size();
  object["best_epoch"] = run.best_epoch;
  add_metrics(object, "test", run.test);
  object["seconds_per_epoch"] = run.seconds_per_epoch;
  object["history"]["train_loss"] = series(&EpochRecord::train_loss);
  object["history"]["val_loss"] = series(&EpochRecord::val_loss);
  object["history"]["val_metric"] = series(&EpochRecord::val_metric);
  return object;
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

Json to_json(const Dataset& dataset, const Recipe& recipe, const TrainResult& result) {
  Json object = start_result(dataset, dataset.task, result.device);
  const std::optional<Spread> spread = test_spread(result.runs);
  object["test_metric_mean"] = spread ? Json(spread->mean) : Json();
  object["test_metric_deviation"] = spread ? Json(spread->deviation) : Json();
  object["interrupted"] = result.interrupted;
  std::vector<std::string> notes = dataset.notes;
  notes.insert(notes.end(), result.notes.begin(), result.notes.end());
  object["notes"] = notes;
  object["recipe"] = recipe_object(recipe);
  object["best_run"] = result.best_run;
  Json& runs = object["runs"] = Json::array();
  for (const Run& run : result.runs) runs.push_back(run_object(run));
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
