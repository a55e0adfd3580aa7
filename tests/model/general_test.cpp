// The general recipe in the trainer. test_general_against_pytorch.py checks its numbers.
#include <algorithm>
#include <cmath>

#include "host/model/preprocess/features.h"
#include "host/model/sizes.h"
#include "host/tasks/prediction_task.h"
#include "host/train/tuning.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class General : public DeviceTest {
 protected:
  TrainOptions options_for(const Dataset& data, int epochs = 8) const {
    TrainOptions options{.recipe = general_recipe(data), .seed = 3, .execution = {GetParam()}};
    options.recipe.blocks = {.depth = 2, .heads = 2, .width = 6, .label_inputs = true};
    options.recipe.epochs = epochs;
    return options;
  }

  static void expect_equal(const TrainResult& first, const TrainResult& second) {
    EXPECT_TRUE(first.runs[0].history == second.runs[0].history);
    EXPECT_EQ(first.runs[0].best_epoch, second.runs[0].best_epoch);
    EXPECT_TRUE(same_bits(flatten(first.model), flatten(second.model)));
  }

  const Dataset two_classes = make_toy({.nodes = 60, .edges = 120, .outputs = 2});
  const TemporaryFolder folder;
};

TEST_P(General, RepeatsBitForBitAndResumes) {
  TrainOptions options = options_for(two_classes);
  ASSERT_EQ(options.recipe.select, Selection::roc_auc);
  const TrainResult whole = train(two_classes, options);
  options.eager = true;
  options.execution.threads = 3;
  options.poll_interval = 1;
  options.checkpoint = folder / "run";
  options.on_progress = [](const Progress& progress) { return progress.epoch < 3; };
  EXPECT_TRUE(train(two_classes, options).interrupted);
  expect_equal(train(two_classes, resume_options(options.checkpoint)), whole);

  TrainOptions other = resume_options(options.checkpoint);
  ++other.recipe.blocks->depth;
  EXPECT_ERROR(train(two_classes, other), "depth 2, so it cannot resume with 3");
}

TEST_P(General, ALackOfMemoryInTheTrialOfLabelsCostsNoModel) {
  TrainOptions options = options_for(two_classes, 4);
  options.recipe.blocks->label_inputs = options.recipe.try_label_inputs = false;
  options.recipe.patience = 3;
  options.poll_interval = 1;
  const TrainResult plain = train(two_classes, options);

  TrainOptions trying = options;
  trying.recipe.try_label_inputs = true;
  trying.on_progress = [](const Progress& progress) {
    if (progress.tries_label_inputs) throw std::bad_alloc();
    return true;
  };
  const TrainResult untried = train(two_classes, trying);
  expect_equal(untried, plain);
  ASSERT_FALSE(untried.notes.empty());
  EXPECT_EQ(untried.notes.back(), "the known labels could not be tried as inputs: out of memory");
}

TEST_P(General, KeepsTheFirstEpochWithTheBestRocAuc) {
  TrainOptions options = options_for(two_classes, 15);
  options.recipe.loss_after_perfect = false;
  const TrainResult result = train(two_classes, options);
  const cugat::Run& run = result.runs[0];
  const auto best = std::ranges::max_element(run.history, {}, &EpochRecord::val_roc_auc);
  EXPECT_EQ(run.best_epoch, best - run.history.begin() + 1);
  EXPECT_FLOAT_EQ(*run.validation->roc_auc, best->val_roc_auc);
  EXPECT_NEAR(predict(result.model, two_classes, {{GetParam()}}).validation->loss, best->val_loss,
              1e-5);
}

TEST_P(General, NoHeldOutLabelReachesTheModel) {
  for (const Task task : {Task::classes, Task::regression}) {
    const Dataset data = make_toy({.nodes = 60, .edges = 200, .task = task});
    Dataset changed = data;
    for (Index node = 0; node < data.nodes(); ++node) {
      if (data.split[node] == Split::train) continue;
      if (task == Task::classes) changed.labels[node] = (data.labels[node] + 1) % 3;
      if (task == Task::regression) changed.targets[std::size_t{3} * node] += 5;
    }
    const TrainResult result = train(data, options_for(data, 1));
    EXPECT_TRUE(
        same_bits(flatten(result.model), flatten(train(changed, options_for(data, 1)).model)));
    const auto logits = [&](const Dataset& of) {
      return predict(result.model, of, {{GetParam()}}).logits;
    };
    EXPECT_TRUE(same_bits(logits(data), logits(changed)));
    std::ranges::replace(changed.split, Split::train, Split::none);
    EXPECT_GT(relative_error(logits(changed), logits(data)), 1e-3);  // It does read the others.
  }
}

// Each target is scaled alone, whatever its size and offset, and the saved model undoes that.
TEST_P(General, TargetsOfAnySizeAreLearnedAlike) {
  const Dataset plain =
      make_toy({.nodes = 60, .edges = 120, .outputs = 2, .task = Task::regression});
  for (const bool general : {true, false}) {
    TrainOptions options = options_for(plain, 4);
    if (!general)
      options.recipe = {.hidden = {4}, .heads = {2, 2}, .epochs = 4, .select = Selection::metric};
    std::vector<double> expected;
    for (const auto& [first, second] : {std::pair{1e6F, 1e-2F}, {1e-25F, 1e-25F}, {1e20F, 30.0F}}) {
      Dataset data = plain;
      for (std::size_t at = 0; at < data.targets.size(); ++at)
        data.targets[at] *= at % 2 == 0 ? first : second;
      if (second == 30) data.target_offsets = {0, 1.7e9};
      const TrainResult result = train(data, options);
      const Metrics trained = *result.runs[0].validation;
      if (expected.empty()) expected = trained.r2_each;
      EXPECT_LT(relative_error(trained.r2_each, expected, 1), 1e-4) << first;
      EXPECT_NEAR(result.runs[0].history[result.runs[0].best_epoch - 1].val_metric, trained.metric,
                  1e-5);

      save_model(result.model, folder / "model");
      TrainOptions again = options;
      again.initial = load_model(folder / "model");
      EXPECT_LT(relative_error(predict(*again.initial, data, {{GetParam()}}).validation->r2_each,
                               expected, 1),
                1e-4);
      again.recipe.learning_rate = 0;
      again.recipe.epochs = 1;
      EXPECT_LT(relative_error(train(data, again).runs[0].validation->r2_each, expected, 1), 1e-4);
    }
  }
}

TEST_P(General, TuningGivesWhatTheWinnerGivesAlone) {
  TrainOptions options = options_for(two_classes, emulated() ? 4 : 230);
  options.recipe.patience = 1000;
  options.execution.threads = 2;
  std::vector<Recipe> recipes(5, options.recipe);
  recipes[0].learning_rate = 0;
  recipes[1].blocks->depth = 1;
  recipes[2].blocks->label_inputs = false;
  recipes[3].block_dropout = 0;
  const Tuned tuned = tune(two_classes, options, recipes);
  std::vector<int> epochs;
  for (const Trial& trial : tuned.trials) {
    epochs.push_back(trial.epochs);
    EXPECT_LE(trial.score, tuned.trials[tuned.winner].score);
  }
  EXPECT_THAT(epochs, testing::UnorderedElementsAreArray(
                          emulated() ? std::vector(5, 4) : std::vector{100, 100, 200, 230, 230}));
  options.recipe = recipes[tuned.winner];
  expect_equal(tuned.result, train(two_classes, options));
}

TEST_P(General, BaselinesSeeNoEdge) {
  TrainOptions options = options_for(two_classes);
  const std::vector<Baseline> baselines = task_for(two_classes)->trained_baselines(options, train);
  Dataset rewired = two_classes;
  std::ranges::reverse(rewired.edges.sources);
  EXPECT_EQ(task_for(rewired)->trained_baselines(options, train).at(0).metrics.loss,
            baselines.at(0).metrics.loss);

  std::array<std::array<double, 2>, 4> counts{};  // By split and class.
  for (Index node = 0; node < two_classes.nodes(); ++node) {
    ++counts[static_cast<int>(two_classes.split[node])][two_classes.labels[node]];
  }
  const auto [trained, tested] = std::pair(counts[1], counts[3]);
  EXPECT_DOUBLE_EQ(baselines.at(1).metrics.metric,
                   tested[trained[1] > trained[0] ? 1 : 0] / (tested[0] + tested[1]));
  EXPECT_DOUBLE_EQ(*baselines.at(1).metrics.roc_auc, 0.5);
}

TEST_P(General, RefusesWhatCannotWork) {
  const Dataset three = make_toy();
  TrainOptions options = options_for(three);
  options.recipe.select = Selection::roc_auc;
  EXPECT_ERROR(train(three, options), "ROC-AUC needs two classes");
  Dataset unvalidated = three;
  std::ranges::replace(unvalidated.split, Split::validation, Split::train);
  EXPECT_ERROR(train(unvalidated, options_for(three)), "need validation nodes");
  options = options_for(three);
  options.recipe.blocks->depth = 1000;
  EXPECT_ERROR(train(three, options), "depth must be from 1 to 128");
}

CUGAT_ON_EACH_DEVICE(General);

/// The inputs of a model that is measured on `data`, as a dense matrix.
std::vector<float> ranked_inputs(const Dataset& data, Model& model) {
  model.blocks = {.features = data.features.columns, .outputs = 1};
  model.preprocessing.normalization = Normalization::ranks;
  EdgeInputs edges;
  return model_inputs(data, model, edges, {.projection = Projection::cublas}, false).values;
}

TEST(Ranks, ANumberEntersTwiceAndAnIndicatorOnce) {
  Dataset data{.edges = {1002}, .features = {2}};
  for (Index node = 0; node < 1001; ++node) {
    data.features.values.insert(
        data.features.values.end(),
        {std::exp(static_cast<float>(node) / 20), static_cast<float>(node % 2)});
  }
  data.features.values.insert(data.features.values.end(), {NAN, NAN});
  Model model;
  const std::vector<float> inputs = ranked_inputs(data, model);
  ASSERT_EQ(input_count(model), 3);
  const auto row = [&](std::ptrdiff_t node) {
    return std::vector(inputs.begin() + 3 * node, inputs.begin() + 3 * node + 3);
  };
  EXPECT_EQ(row(500)[2], 0);
  EXPECT_NEAR(row(841)[2], 1, 0.01);
  EXPECT_EQ(row(841)[1], 1);
  EXPECT_THAT(row(1000), testing::ElementsAre(5, 0, 3));  // Both are clipped.
  EXPECT_THAT(row(1001), testing::Each(0));
}

TEST(Ranks, OffsetsDoNotChangeTheInputs) {
  Dataset data = make_toy({.features = 1});
  Model plain, shifted;
  const std::vector<float> expected = ranked_inputs(data, plain);
  data.feature_offsets = {1.7e9};
  EXPECT_EQ(ranked_inputs(data, shifted), expected);
  data.feature_offsets[0] -= 4;  // Other data may be stored less another offset.
  for (float& value : data.features.values) value += 4;
  const std::vector<float> moved = ranked_inputs(data, shifted);
  for (std::size_t at = 0; at < moved.size(); at += 2) EXPECT_NEAR(moved[at], expected[at], 1e-5);
}

}  // namespace
}  // namespace cugat::test
