#include "host/report/json_output.h"

#include "host/config/given_options.h"
#include "host/io/strings.h"
#include "host/report/reasons_output.h"
#include "host/report/statistics.h"
#include "host/report/trust.h"

namespace cugat {
namespace {

Json start_result(const PredictionTask& task, const DeviceInfo& device) {
  Json object = data_object(task);
  object["task"] = task.name();
  object["device"] = device.kind;
  object["device_name"] = device.name;
  if (!device.variants.empty()) object["variants"] = device.variants;
  object["metric"] = task.headline().key;
  return object;
}

void add_metrics(Json& object, const PredictionTask& task, const std::string& split,
                 const std::optional<Metrics>& metrics) {
  object[split + "_metric"] = metrics ? Json(task.headline().of(*metrics)) : Json();
  object[split + "_loss"] = metrics ? Json(metrics->loss) : Json();
  if (!metrics) return;
  const auto add = [&](const char* key, const std::optional<double>& value) {
    if (value) object[split + key] = *value;
  };
  add("_roc_auc", metrics->roc_auc);
  add("_rmse", metrics->rmse);
  if (!metrics->r2_each.empty()) object[split + "_r2_each"] = metrics->r2_each;
  add("_average_precision", metrics->average_precision);
  add("_macro_f1", metrics->macro_f1);
  add("_calibration_error", metrics->calibration_error);
  add("_coverage", metrics->coverage);
  add("_mrr", metrics->mrr);
  for (const auto& [first, share] : metrics->hits) object[split + "_hits"][text(first)] = share;
  if (metrics->lists == 0) return;
  for (const auto& [first, share] : metrics->recall) object[split + "_recall"][text(first)] = share;
  add("_ndcg", metrics->ndcg);
  object[split + "_lists"] = metrics->lists;
}

/// Adds the metrics of the links to unseen nodes. `scored` is a Run or a Prediction.
void add_unseen(Json& object, const PredictionTask& task, const auto& scored) {
  const auto add = [&](const std::string& split, const std::optional<Metrics>& metrics) {
    if (!metrics) return;
    add_metrics(object, task, split, metrics);
    object[split + "_links"] = metrics->nodes;
  };
  add("val_unseen", scored.validation_unseen);
  add("test_unseen", scored.test_unseen);
}

/// The recipe by its options. One that cannot apply is left out, unless it is off.
Json recipe_object(const Recipe& recipe, Level level) {
  Json object{{"model", recipe.blocks ? "general" : "paper"}};
  const Settings settings{.load = {.level = level}, .train = {.recipe = recipe}};
  for (const Option& option : all_options()) {
    if (!option.of_recipe || !option.is_for(kTrain) || !option.suits(recipe)) continue;
    const Json value = option.field.get(settings);
    const bool applies = option.suits(level) &&
                         (option.rules.batching != Batching::unsampled || recipe.fanout.empty());
    if (!value.is_null() && (applies || is_off(value) || value == 0)) object[option.name] = value;
  }
  if (const auto& blocks = recipe.blocks) {  // The same sizes, as the paper's options give them.
    object["hidden"] = std::vector<Index>(blocks->depth, blocks->width);
    object["heads"] = std::vector<Index>(blocks->depth, blocks->heads);
    object["residual"] = true;
  }
  return object;
}

Json run_object(const Run& run, const PredictionTask& task, const SplitResult& split) {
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
  add_metrics(object, task, "val", run.validation);
  add_metrics(object, task, "test", run.test);
  add_unseen(object, task, run);
  object["finished"] = run.finished;
  object["seconds_per_epoch"] = run.seconds_per_epoch;
  object["history"]["train_loss"] = series(&EpochRecord::train_loss);
  object["history"]["val_loss"] = series(&EpochRecord::val_loss);
  object["history"]["val_metric"] = series(&EpochRecord::val_metric);
  if (split.recipe.select == Selection::roc_auc || split.recipe.select == Selection::lists)
    object["history"]["val_roc_auc"] = series(&EpochRecord::val_roc_auc);
  if (split.recipe.decoder != Decoder::dot) {
    object["history"]["val_recall"] = series(&EpochRecord::val_recall);
    object["history"]["val_ndcg"] = series(&EpochRecord::val_ndcg);
  }
  for (const Run& member : run.members)
    object["members"].push_back(run_object(member, task, split));
  return object;
}

Json tuning_array(const FitResult& fit, Level level) {
  Json trials = Json::array();
  for (const SplitResult& split : fit.splits) {
    for (std::size_t index = 0; index < split.trials.size(); ++index) {
      const auto& [recipe, epochs, score] = split.trials[index];
      const bool by_loss = recipe.select == Selection::both || recipe.select == Selection::loss;
      trials.push_back({{"split_index", split.index},
                        {"recipe", recipe_object(recipe, level)},
                        {"epochs", epochs},
                        {"val_score", by_loss ? -score : score},
                        {"chosen", index == split.winner}});
    }
  }
  return trials;
}

}  // namespace

std::string one_line(const Json& object) {
  constexpr bool kOnlyAscii = true;  // Users' text cannot then steer a terminal.
  return object.dump(-1, ' ', kOnlyAscii, Json::error_handler_t::replace);
}

Json data_object(const PredictionTask& task) {
  const Dataset& dataset = task.dataset;
  Json object;
  object["data"] = dataset.name;
  object["level"] = name_of(dataset.level);
  object["task"] = task.has_labels() ? Json(task.name()) : Json();
  object["nodes"] = dataset.nodes();
  task.describe_data(object);
  return object;
}

Json to_json(const PredictionTask& task, const FitResult& fit) {
  const Dataset& dataset = task.dataset;
  const TrainResult& result = fit.training;
  Json object = start_result(task, result.device);
  // A run that was cut short stands only for itself, not for the several that were asked for.
  const bool has_mean =
      result.runs.front().finished || (fit.planned_splits == 1 && fit.planned_runs == 1);
  const std::vector<Run> whole = has_mean ? result.runs : std::vector<Run>();
  const auto add_spread = [&](const std::string& key, auto metric) {
    const std::optional<Spread> spread = spread_of(whole, metric);
    if (!spread && key != "test_metric") return;
    object[key + "_mean"] = spread ? Json(spread->mean) : Json();
    object[key + "_deviation"] = spread ? Json(spread->deviation) : Json();
  };
  add_spread("test_metric", task.headline().of);
  add_spread("test_roc_auc", &Metrics::roc_auc);
  add_spread("test_mrr", &Metrics::mrr);
  add_spread("test_ndcg", &Metrics::ndcg);
  add_spread("test_calibration_error", &Metrics::calibration_error);
  add_spread("test_coverage", &Metrics::coverage);
  add_trust(object, result.model);
  if (fit.refit_epochs > 0) object.update({{"refitted", true}, {"refit_epochs", fit.refit_epochs}});
  object["interrupted"] = result.interrupted;
  object["notes"] = dataset.notes;
  for (const std::string& note : result.notes) object["notes"].push_back(note);
  object["warnings"] = result.warnings;
  object["edge_feature_names"] = result.model.edges.feature_names;
  object["recipe"] = recipe_object(fit.splits.front().recipe, dataset.level);
  for (const Baseline& baseline : fit.baselines) {
    const std::string part = baseline.split == Split::test ? "test" : "val";
    Json& scores = object["baselines"][baseline.key];
    add_metrics(scores, task, part, baseline.metrics);
    if (baseline.ranks_only) scores.erase(part + "_loss");
  }
  add_importances(fit.importances, object);
  if (!fit.splits.front().trials.empty()) object["tuning"] = tuning_array(fit, dataset.level);
  object["best_run"] = result.best_run;
  Json& runs = object["runs"] = Json::array();
  for (const SplitResult& split : fit.splits) {
    for (std::size_t count = 0; count < split.runs; ++count)
      runs.push_back(run_object(result.runs[runs.size()], task, split));
  }
  return object;
}

Json to_json(const PredictionTask& task, const PredictResult& result) {
  const Prediction& prediction = result.prediction;
  Json object = start_result(task, prediction.device);
  add_metrics(object, task, "train", prediction.train);
  add_metrics(object, task, "val", prediction.validation);
  add_metrics(object, task, "test", prediction.test);
  add_unseen(object, task, prediction);
  add_trust(object, result.model);
  add_explanations(result.explanations, object);
  object["notes"] = result.dataset.notes;
  object["warnings"] = result.warnings;
  return object;
}

}  // namespace cugat
