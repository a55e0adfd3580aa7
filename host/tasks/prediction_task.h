// What differs between predicting for nodes, for graphs and for links. Training, prediction and the
// reports ask a task, and never test the level themselves.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "cugat/fit.h"
#include "host/batches/batch_source.h"

namespace cugat {

/// A figure of Metrics, with its names.
struct Metric {
  const char* key;   ///< As in the JSON.
  const char* name;  ///< For people.
  double (*of)(const Metrics&);
  bool percent = false;
};

inline constexpr Metric kAccuracy{"accuracy", "accuracy",
                                  [](const Metrics& all) { return all.metric; }, true};

/// How messages and tables speak of a task.
struct TaskWords {
  std::string noun;          ///< What one prediction is about, such as "node".
  std::string id_column;     ///< The first column of the table of predictions.
  std::string split_unit;    ///< What follows the sizes of the split, if they do not count nodes.
  std::string tuned_option;  ///< The option that `vary` changes.
};

/// What a network has computed of a data set, for a task to turn into its outputs.
struct NetworkOutput {
  Engine& engine;
  const PreparedData& prepared;
  const Model& model;
  const PredictOptions& options;
  const Network& network;
  float* parameters;  ///< The model's, on the device.
};

/// It is bound to one data set, which must outlive it. One thread at a time may use it.
class PredictionTask {
 public:
  /// Trains a model for a baseline.
  using Train = std::function<TrainResult(const Dataset&, const TrainOptions&)>;

  virtual ~PredictionTask() = default;

  const Dataset& dataset;
  const TaskWords words;

  /// As --task spells it.
  virtual std::string name() const = 0;
  /// Such as "188 graphs, 3371 nodes".
  virtual std::string describe_items() const;
  /// Such as "5429 edges as given, 1433 features".
  virtual std::string describe_inputs() const;
  /// What the line about a model says of its head, with a comma first; often nothing.
  virtual std::string describe_head(const Recipe& /*recipe*/) const { return ""; }
  /// Adds to the JSON what only this task has to say of the data.
  virtual void describe_data(nlohmann::ordered_json& /*object*/) const {}
  /// Such as "7 classes".
  virtual std::string describe_outputs() const = 0;
  /// How a step is made up, such as "128 graphs a step"; empty if it takes all the data.
  virtual std::string describe_batches(const Recipe& recipe) const;

  // ---- The split ----

  /// Whether the data says what is to be predicted.
  virtual bool has_labels() const { return dataset.outputs() > 0; }
  /// The part that each labelled node, graph or edge is in.
  virtual const std::vector<Split>& split() const { return dataset.split; }
  /// The nodes, graphs or links of one part. Repeated edges are one link.
  virtual std::int64_t examples(Split part) const;
  /// Leaves out of some edges those that a model may not measure.
  virtual void drop_held_out(std::vector<Index>& /*edges*/) const {}

  // ---- The recipe, and the head of the model ----

  /// Adapts the preset `general` to the data.
  virtual void suit(Recipe& recipe) const = 0;
  /// Changes the defaults that `suit` gave to those of another decoder of links.
  virtual void suit_decoder(Recipe& /*recipe*/, Decoder /*decoder*/) const {}
  /// Gives the recipe another depth, and the defaults that follow from it.
  virtual void suit_depth(Recipe& recipe, int depth) const;
  /// Makes the change that tuning tries for this task alone.
  virtual void vary(Recipe& recipe) const = 0;
  /// The depth of the shallow model that tuning tries.
  virtual int shallow_depth() const { return 1; }
  /// Whether a fan-out can bound the memory of a step.
  virtual bool can_sample() const { return true; }
  /// Gives a new model its kind of label and its outputs' names. Throws Error if there is nothing
  /// to learn from.
  virtual void name_outputs(Model& model) const = 0;
  /// Gives a new general model its readout, and the number of its outputs.
  virtual void fit_head(const Recipe& recipe, Model& model) const = 0;

  // ---- Training ----

  /// Throws Error if the data has another kind of label, or one that the model cannot give.
  virtual Labels labels(const Model& model) const = 0;
  /// Throws Error if the data does not fit the model.
  PreparedData prepare(const Model& model, const Execution& execution, InputUse use) const;
  virtual InputUse input_use(const Recipe& recipe) const {
    return recipe.fanout.empty() ? InputUse::whole : InputUse::gathered;
  }
  /// Sets the class weights and the targets' scale. Returns warnings, and throws Error for a recipe
  /// that the labels do not allow.
  virtual std::vector<std::string> set_up_loss(const Recipe& recipe,
                                               PreparedData& prepared) const = 0;
  virtual std::unique_ptr<BatchSource> batches(Engine& engine, const PreparedData& prepared,
                                               const TrainOptions& options,
                                               Split validating) const = 0;

  // ---- Metrics, baselines and outputs ----

  /// The figure that is given first.
  virtual Metric headline() const = 0;
  /// What EpochRecord::val_metric measures.
  virtual Metric epoch_metric() const { return headline(); }
  /// The baselines that need no training. `model` gives its preprocessing and its order of draws.
  virtual std::vector<Baseline> heuristics(const Model& /*model*/) const { return {}; }
  /// Whether the others cost so little beside this recipe that they are the default.
  virtual bool has_quick_baselines(const Recipe& recipe) const { return recipe.fanout.empty(); }
  /// The others. Empty if nothing is held out, or if the training was stopped.
  virtual std::vector<Baseline> trained_baselines(const TrainOptions& /*options*/,
                                                  const Train& /*train*/) const {
    return {};
  }
  /// Throws Error for an output that the task does not have.
  virtual void check(const PredictOptions& options) const = 0;
  /// What the validation set shows of the network's outputs for all items.
  virtual Calibration fit_calibration(const Recipe& /*recipe*/, const PreparedData& /*prepared*/,
                                      const std::vector<float>& /*outputs*/) const {
    return {};
  }
  /// From the network's outputs, in `logits`, to all else that a prediction holds.
  virtual void decode(const NetworkOutput& output, Prediction& prediction) const = 0;

 protected:
  PredictionTask(const Dataset& data, TaskWords own_words)
      : dataset(data), words(std::move(own_words)) {}

  /// What the model may see of the data. By default that is all of it.
  virtual std::shared_ptr<const Dataset> visible(const Model& model) const;
};

/// The task of the data's level.
std::unique_ptr<PredictionTask> task_for(const Dataset& dataset);

// Each is in the file of its name.
std::unique_ptr<PredictionTask> node_task(const Dataset& dataset);
std::unique_ptr<PredictionTask> graph_task(const Dataset& dataset);
std::unique_ptr<PredictionTask> link_task(const Dataset& dataset);
std::unique_ptr<PredictionTask> table_task(const Dataset& dataset);

}  // namespace cugat
