#include "host/tasks/labelled_task.h"

#include <algorithm>
#include <cmath>

#include "host/config/values.h"
#include "host/model/names.h"
#include "host/model/preprocess/matching.h"
#include "host/model/sizes.h"
#include "host/tasks/calibration.h"
#include "host/tasks/metrics.h"

namespace cugat {
namespace {

/// The model's output for each of the data's, or -1 for a class that it lacks.
std::vector<Index> match_outputs(const Dataset& dataset, const Model& model) {
  const Index outputs = output_count(model);
  if (dataset.task == Task::classes && !model.class_names.empty()) {
    return match_names(dataset.class_names, model.class_names, std::identity()).positions;
  }
  if (dataset.outputs() != outputs) {
    fail("the model has ", counted(outputs, "output"), ", but the data has ", dataset.outputs());
  }
  // These are the names of columns. If none is shared they say nothing, and the order decides.
  const Matching matching = match_names(dataset.class_names, model.class_names, lower);
  if (std::ssize(matching.unknown) == outputs) return in_order(outputs);
  if (matching.unknown.empty()) return matching.positions;
  fail("the data has the labels ", quote_list(matching.unknown), " where the model has ",
       quote_list(matching.missing));
}

/// Weights under which each class counts alike, or each label's ones as much as its zeros.
std::vector<float> balanced_weights(const Labels& training) {
  if (training.task == Task::regression) fail("a regression has no classes to balance");
  std::vector<float> weights;
  if (training.task == Task::multilabel) {
    for (const Moments& label : training.moments()) {
      weights.push_back(label.mean > 0 && label.mean < 1 ? static_cast<float>(1 / label.mean - 1)
                                                         : 1.0F);
    }
    return weights;
  }
  const std::vector<Index> sizes = training.class_sizes();
  const auto present = static_cast<double>(std::ssize(sizes) - std::ranges::count(sizes, 0));
  for (const Index size : sizes)
    weights.push_back(static_cast<float>(training.items() / present / std::max(size, 1)));
  return weights;
}

/// A warning that names the classes that other items have and no training item has, or "".
std::string describe_untrained_classes(const Labels& training, const Labels& all,
                                       const std::vector<std::string>& class_names) {
  const std::vector<Index> trained = training.class_sizes(), sizes = all.class_sizes();
  std::vector<std::string> names;
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    if (trained[index] == 0 && sizes[index] > 0)
      names.push_back(class_names.empty() ? text(index) : class_names[index]);
  }
  if (names.empty()) return "";
  return text("no training node has the ", names.size() == 1 ? "class " : "classes ",
              quote_list(names), ", so the model cannot learn ", names.size() == 1 ? "it" : "them");
}

/// The best outputs for a model that cannot tell nodes apart. A regression's are its scale's means.
std::vector<float> constant_logits(const Labels& training) {
  constexpr double kUnseen = 0.5;  // Stands in for a count of 0, whose logarithm is not finite.
  const auto log_count = [&](double count) {
    return static_cast<float>(std::log(std::max(count, kUnseen)));
  };
  std::vector<float> logits;
  for (const Index size : training.class_sizes()) logits.push_back(log_count(size));
  if (training.task == Task::classes) return logits;
  for (const Moments& label : training.moments()) {
    logits.push_back(training.task == Task::regression
                         ? 0.0F
                         : log_count(label.count * label.mean) -
                               log_count(label.count * (1 - label.mean)));
  }
  return logits;
}

std::vector<std::string> output_names(const Model& model, const Dataset& dataset) {
  if (!model.class_names.empty()) return model.class_names;
  if (dataset.outputs() > 0) return dataset.class_names;
  std::vector<std::string> numbers(output_count(model));
  for (std::size_t output = 0; output < numbers.size(); ++output) numbers[output] = text(output);
  return numbers;
}

}  // namespace

std::string LabelledTask::name() const { return name_of(dataset.task); }

std::string LabelledTask::describe_outputs() const {
  if (dataset.outputs() == 0) return "no labels";
  if (dataset.task == Task::multilabel) return counted(dataset.outputs(), "yes/no label");
  if (dataset.task == Task::regression) return counted(dataset.outputs(), "regression target");
  return text(dataset.outputs(), dataset.outputs() == 1 ? " class" : " classes");
}

Metric LabelledTask::headline() const {
  if (dataset.task == Task::multilabel) return {"micro_f1", "micro-F1", kAccuracy.of};
  return dataset.task == Task::regression ? Metric{"r2", "R^2", kAccuracy.of} : kAccuracy;
}

bool LabelledTask::has_roc_auc() const {
  if (dataset.task != Task::classes || dataset.outputs() != 2) return false;
  std::vector<Index> items = items_in(dataset, Split::validation);
  if (items.empty()) items = items_in(dataset, Split::train);
  return std::ranges::any_of(
      items, [&](Index item) { return dataset.labels[item] != dataset.labels[items.front()]; });
}

void LabelledTask::name_outputs(Model& model) const {
  if (dataset.outputs() == 0)
    fail("the data has no labels to train on; name them with --label-column, or see --task links");
  if (examples(Split::train) == 0) fail("the data has no training ", words.noun, 's');
  model.task = dataset.task;
  model.class_names = dataset.class_names;
}

Labels LabelledTask::labels(const Model& model) const {
  Labels own{model.task, output_count(model)};
  if (model.task == Task::classes) own.classes.assign(dataset.items(), -1);
  if (dataset.outputs() == 0) return own;
  if (dataset.task != model.task) {
    fail("the model's task is ", name_of(model.task), ", but the data's is ",
         name_of(dataset.task));
  }
  const std::vector<Index> output_of = match_outputs(dataset, model);
  for (Index item = 0; item < std::ssize(own.classes); ++item) {
    const Index label = dataset.labels[item];
    if (label < 0) continue;
    own.classes[item] = output_of[label];
    if (own.classes[item] >= 0) continue;
    fail(words.noun, ' ', quote(dataset.item_id(item)), " has the class ",
         quote(dataset.class_names[label]), ", but the model knows only ",
         quote_list(model.class_names));
  }
  if (model.task == Task::classes) return own;
  own.targets.resize(dataset.targets.size());
  for (std::size_t at = 0; at < dataset.targets.size(); ++at) {
    const std::size_t output = at % own.outputs;
    own.targets[at - output + output_of[output]] =
        dataset.targets[at] + (dataset.target_offsets.empty() ? 0 : dataset.target_offsets[output]);
  }
  return own;
}

std::vector<std::string> LabelledTask::set_up_loss(const Recipe& recipe,
                                                   PreparedData& prepared) const {
  const Model& model = prepared.model;
  const bool keeps_last = recipe.warm_up > 0 && recipe.warm_up >= recipe.epochs;
  if (label_columns(model) > 0 && examples(Split::validation) == 0 && !keeps_last)
    fail(
        "labels as inputs need validation nodes, or the model would be scored on labels that it is "
        "shown");
  if (recipe.select == Selection::lists) fail("--select lists is for links");
  if (recipe.select == Selection::roc_auc && !has_roc_auc())
    fail("selecting by ROC-AUC needs two classes, with both among the validation ", words.noun,
         's');

  const Labels trained = prepared.labels.select(items_in(dataset, Split::train));
  if (recipe.balanced_classes) prepared.class_weights = balanced_weights(trained);
  // After an identity residual, no tensor could take up the scale.
  const bool scalable = model.blocks || model.layers.back().residual != Residual::identity;
  prepared.scale = scalable ? TargetScale(trained) : TargetScale();
  const std::string untrained =
      describe_untrained_classes(trained, prepared.labels, model.class_names);
  return untrained.empty() ? std::vector<std::string>() : std::vector{untrained};
}

Metrics LabelledTask::score_constant(const Model& model, Split part) const {
  const Labels all = labels(model);
  const Labels training = all.select(items_in(dataset, Split::train));
  const Labels scored = all.select(items_in(dataset, part));
  const std::vector<float> row = constant_logits(training);
  std::vector<float> logits;
  for (Index item = 0; item < scored.items(); ++item)
    logits.insert(logits.end(), row.begin(), row.end());
  return evaluate(logits, scored, TargetScale(training));
}

void LabelledTask::drop_structure(Dataset& alone) const {
  alone.edges = {dataset.nodes()};
  alone.edge_features = {};
  alone.edge_feature_names.clear();
  alone.edge_feature_offsets.clear();
}

/// The same recipe and seed with no edges, and the training items' commonest class or their mean.
std::vector<Baseline> LabelledTask::trained_baselines(const TrainOptions& options,
                                                      const Train& train) const {
  const Split part = examples(Split::test) > 0 ? Split::test : Split::validation;
  if (examples(part) == 0) return {};

  Dataset alone = dataset;
  drop_structure(alone);
  TrainOptions plain{.recipe = options.recipe,
                     .seed = options.seed,
                     .execution = options.execution,
                     .eager = options.eager,
                     .poll_interval = options.poll_interval,
                     .on_progress = options.on_progress};
  const Preprocessing& given = options.recipe.preprocessing;
  plain.recipe.preprocessing = {.normalization = given.normalization,
                                .self_loops = given.self_loops};
  plain.recipe.bidirectional = false;
  // With no neighbours a node could see no label but its own.
  if (plain.recipe.blocks) plain.recipe.blocks->label_inputs = false;

  const TrainResult result = train(alone, plain);
  if (result.interrupted) return {};
  const std::optional<Metrics>& scores =
      part == Split::test ? result.runs.front().test : result.runs.front().validation;
  if (!scores) fail(result.warnings.back());
  const std::string constant = dataset.task == Task::regression ? "mean" : "majority";
  return {{"no_graph", text("no ", structure_), text("without the ", structure_), part, *scores},
          {"constant", constant, "of the " + constant, part, score_constant(result.model, part)}};
}

void LabelledTask::check(const PredictOptions& options) const {
  if (options.top != 0 || !options.pairs.sources.empty())
    fail("only a model of links scores pairs or suggests neighbours");
}

Calibration LabelledTask::fit_calibration(const Recipe& recipe, const PreparedData& prepared,
                                          const std::vector<float>& outputs) const {
  const std::vector<Index> items = items_in(dataset, Split::validation);
  if (items.empty()) return {};
  const Labels labels = prepared.labels.select(items);
  const std::vector<float> logits = rows_of(outputs, labels.outputs, items);
  if (labels.task == Task::regression) {
    return fit_intervals(prepared.scale.restore(logits, labels.outputs), labels,
                         shortest(recipe.coverage));
  }
  if (!recipe.balanced_classes) return fit_probabilities(logits, labels, {});
  const Labels trained = prepared.labels.select(items_in(dataset, Split::train));
  return fit_probabilities(logits, labels, balanced_weights(trained));
}

void LabelledTask::decode(const NetworkOutput& output, Prediction& prediction) const {
  const PreparedData& prepared = output.prepared;
  const Calibration& calibration = output.model.calibration;
  calibrate(prediction.logits, calibration);
  prediction.thresholds = calibration.thresholds;
  prediction.half_widths = calibration.half_widths;
  prediction.outputs = prepared.labels.outputs;
  prediction.class_names = output_names(output.model, dataset);
  prediction.labels = prepared.labels.classes;
  const auto score = [&](Split part) -> std::optional<Metrics> {
    const std::vector<Index> items = items_in(dataset, part);
    if (items.empty()) return std::nullopt;
    return evaluate_calibrated(rows_of(prediction.logits, prediction.outputs, items),
                               prepared.labels.select(items), prepared.scale, calibration);
  };
  prediction.train = score(Split::train);
  if (holds_out(dataset, output.model)) {
    prediction.validation = score(Split::validation);
    prediction.test = score(Split::test);
  }
  if (output.model.task != Task::regression) return;
  prediction.values = prepared.scale.restore(prediction.logits, prediction.outputs);
  std::ranges::copy(prediction.values, prediction.logits.begin());
}

}  // namespace cugat
