#include "host/cli/json_output.h"
#include "host/train/recipe.h"

#include <fmt/core.h>

#include "host/cli/spread.h"
#include "host/cli/wording.h"
#include "host/io/strings.h"

namespace cugat::cli {
namespace {

/// 0.005 for 0.005F, not 0.004999999888241291. It reads back as the same float.
double shortest(float value) { return parse_number(fmt::format("{}", value)).value_or(value); }

Json start_result(const Dataset& dataset, Goal goal, const DeviceInfo& device) {
  Json object = data_object(dataset);
  object["task"] = task_name(goal);
  object["device"] = device.kind;
  object["device_name"] = device.name;
  if (!device.variants.empty()) object["variants"] = device.variants;
  object["metric"] = goal.links()                ? "roc_auc"
                     : goal.is(Task::classes)    ? "accuracy"
                     : goal.is(Task::multilabel) ? "micro_f1"
                                                 : "r2";
  return object;
}

void add_metrics(Json& object, Goal goal, const std::string& split,
                 const std::optional<Metrics>& metrics) {
  object[split + "_metric"] = metrics ? Json(goal.headline(*metrics)) : Json();
  object[split + "_loss"] = metrics ? Json(metrics->loss) : Json();
  if (metrics && metrics->roc_auc) object[split + "_roc_auc"] = *metrics->roc_auc;
  if (metrics && metrics->rmse) object[split + "_rmse"] = *metrics->rmse;
  if (metrics && !metrics->r2_each.empty()) object[split + "_r2_each"] = metrics->r2_each;
  if (metrics && metrics->average_precision)
    object[split + "_average_precision"] = *metrics->average_precision;
  if (metrics && metrics->macro_f1) object[split + "_macro_f1"] = *metrics->macro_f1;
  if (!metrics || !metrics->mrr) return;
  object[split + "_mrr"] = *metrics->mrr;
  for (const auto& [first, share] : metrics->hits) object[split + "_hits"][text(first)] = share;
}

/// For a Run or a Prediction.
void add_unseen(Json& object, Goal goal, const auto& scored) {
  const auto add = [&](const std::string& split, const std::optional<Metrics>& metrics) {
    if (!metrics) return;
    add_metrics(object, goal, split, metrics);
    object[split + "_links"] = metrics->nodes;
  };
  add("val_unseen", scored.validation_unseen);
  add("test_unseen", scored.test_unseen);
}

Json recipe_object(const Recipe& recipe, Level level) {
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
    object["node_vectors"] = recipe.preprocessing.node_vectors;
    object["bidirectional"] = recipe.bidirectional;
    object["edge_repeats"] = recipe.edge_repeats;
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
  object["fanout"] = recipe.fanout;
  object["batch_size"] =
      level == Level::graphs || !recipe.fanout.empty() ? batch_size_of(recipe, level) : 0;
  if (level == Level::graphs) object["pooling"] = name_of(recipe.pooling);
  if (level == Level::links && recipe.fanout.empty())
    object["hidden_links"] = shortest(recipe.hidden_links);
  return object;
}

Json run_object(const Run& run, Goal goal, const SplitStudy& split) {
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
  add_metrics(object, goal, "val", run.validation);
  add_metrics(object, goal, "test", run.test);
  add_unseen(object, goal, run);
  object["finished"] = run.finished;
  object["seconds_per_epoch"] = run.seconds_per_epoch;
  object["history"]["train_loss"] = series(&EpochRecord::train_loss);
  object["history"]["val_loss"] = series(&EpochRecord::val_loss);
  object["history"]["val_metric"] = series(&EpochRecord::val_metric);
  if (split.recipe.select == Selection::roc_auc)
    object["history"]["val_roc_auc"] = series(&EpochRecord::val_roc_auc);
  return object;
}

Json baselines_object(const Baselines& baselines, Goal goal) {
  const std::string part = baselines.split == Split::test ? "test" : "val";
  Json object;
  add_metrics(object["no_graph"], goal, part, baselines.no_graph);
  add_metrics(object["constant"], goal, part, baselines.constant);
  return object;
}

Json heuristics_object(const LinkBaselines& heuristics, Goal goal) {
  const std::string part = heuristics.split == Split::test ? "test" : "val";
  Json object;
  add_metrics(object["common_neighbours"], goal, part, heuristics.common_neighbours);
  add_metrics(object["adamic_adar"], goal, part, heuristics.adamic_adar);
  for (Json& scores : object) scores.erase(part + "_loss");
  return object;
}

Json tuning_array(const Study& study, Level level) {
  Json trials = Json::array();
  for (const SplitStudy& split : study.splits) {
    for (std::size_t index = 0; index < split.trials.size(); ++index) {
      const auto& [recipe, epochs, merit] = split.trials[index];
      const bool by_loss = recipe.select == Selection::both || recipe.select == Selection::loss;
      trials.push_back({{"split_index", split.index},
                        {"recipe", recipe_object(recipe, level)},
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

Json data_object(const Dataset& dataset) {
  const Goal goal = goal_of(dataset);
  Json object;
  object["data"] = dataset.name;
  object["level"] = name_of(goal.level);
  object["task"] = goal.links() || dataset.outputs() > 0 ? Json(task_name(goal)) : Json();
  object["nodes"] = dataset.nodes();
  if (goal.level == Level::graphs) object["graphs"] = dataset.items();
  if (goal.links()) object["two_sided"] = !dataset.sides.empty();
  return object;
}

Json to_json(const Dataset& dataset, const Study& study) {
  const Goal goal = goal_of(dataset);
  const TrainResult& result = study.result;
  Json object = start_result(dataset, goal, result.device);
  const std::vector<Run> whole = study.has_mean() ? result.runs : std::vector<Run>();
  const std::optional<Spread> spread = test_spread(goal, whole);
  object["test_metric_mean"] = spread ? Json(spread->mean) : Json();
  object["test_metric_deviation"] = spread ? Json(spread->deviation) : Json();
  if (const std::optional<Spread> auc = roc_auc_spread(whole)) {
    object["test_roc_auc_mean"] = auc->mean;
    object["test_roc_auc_deviation"] = auc->deviation;
  }
  if (const std::optional<Spread> mrr = spread_of(whole, &Metrics::mrr)) {
    object["test_mrr_mean"] = mrr->mean;
    object["test_mrr_deviation"] = mrr->deviation;
  }
  object["interrupted"] = result.interrupted;
  std::vector<std::string> notes = dataset.notes;
  notes.insert(notes.end(), result.notes.begin(), result.notes.end());
  object["notes"] = notes;
  object["warnings"] = result.warnings;
  object["edge_feature_names"] = result.model.edges.feature_names;
  object["recipe"] = recipe_object(study.recipe(), goal.level);
  if (const std::optional<Baselines> baselines = study.baselines())
    object["baselines"] = baselines_object(*baselines, goal);
  if (const std::optional<LinkBaselines> heuristics = study.heuristics())
    object["baselines"] = heuristics_object(*heuristics, goal);
  if (!study.splits.front().trials.empty()) object["tuning"] = tuning_array(study, goal.level);
  object["best_run"] = result.best_run;
  Json& runs = object["runs"] = Json::array();
  for (const SplitStudy& split : study.splits) {
    for (std::size_t count = 0; count < split.runs; ++count)
      runs.push_back(run_object(result.runs[runs.size()], goal, split));
  }
  return object;
}

Json to_json(const Dataset& dataset, Goal goal, const Prediction& prediction,
             const std::vector<std::string>& warnings) {
  Json object = start_result(dataset, goal, prediction.device);
  add_metrics(object, goal, "train", prediction.train);
  add_metrics(object, goal, "val", prediction.validation);
  add_metrics(object, goal, "test", prediction.test);
  add_unseen(object, goal, prediction);
  object["notes"] = dataset.notes;
  object["warnings"] = warnings;
  return object;
}

}  // namespace cugat::cli
