// Model files, and how a model meets data that it was not trained on.
#include "host/model/file/model_file.h"

#include "host/tasks/metrics.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

const PredictOptions kOnCpu{{Device::cpu}};

Model deep_model() {
  return random_model(make_toy(), {.hidden = {3, 3, 2}, .heads = {1, 2, 2, 2}, .residual = true});
}

Safetensors bare_file() {
  Safetensors file = to_safetensors(random_model(make_toy(), {.hidden = {4}, .heads = {2, 2}}));
  file.metadata = {{"format", "pt"}};
  return file;
}

TEST(ModelFile, KeepsEverything) {
  Model model = deep_model();
  model.task = Task::multilabel;
  model.feature_names = {"a", "größe", "\"c\"", "d\n", "e"};
  model.preprocessing = {true, kAllHops, Normalization::standard, std::vector(5, 0.1F),
                         std::vector(5, 1e-20F)};
  const TemporaryFolder folder;
  save_model(model, folder / "model");
  const Model loaded = load_model(folder / "model");
  EXPECT_TRUE(loaded.layers == model.layers && loaded.tensors == model.tensors);
  EXPECT_EQ(loaded.task, model.task);
  EXPECT_EQ(loaded.feature_names, model.feature_names);
  EXPECT_EQ(loaded.class_names, model.class_names);
  EXPECT_TRUE(loaded.preprocessing.directed);
  EXPECT_EQ(loaded.preprocessing.hops, kAllHops);
  EXPECT_EQ(loaded.preprocessing.mean, model.preprocessing.mean);
  EXPECT_EQ(loaded.preprocessing.deviation, model.preprocessing.deviation);
}

TEST(ModelFile, ReadsAPyGStateDict) {
  Safetensors file = bare_file();
  file.tensors.erase("layers.0.att_src_bias");
  file.tensors.erase("layers.0.bias");
  file.tensors["layers.1.bias"] = {{3}, {1, 2, 3}};
  const Model model = from_safetensors(file);
  EXPECT_THAT(model.tensors.at("layers.0.att_src_bias"), testing::ElementsAre(0, 0));
  EXPECT_EQ(model.tensors.at("layers.0.bias"), std::vector<float>(8));
  EXPECT_THAT(model.tensors.at("layers.1.bias"), testing::ElementsAre(1, 2, 3, 1, 2, 3));
}

TEST(ModelFile, NamesWhatIsWrong) {
  const auto with = [](const std::string& name, const Tensor& tensor) {
    Safetensors file = bare_file();
    file.tensors[name] = tensor;
    from_safetensors(file);
  };
  EXPECT_ERROR(from_safetensors({}), "no tensor layers.0.lin.weight");
  EXPECT_ERROR(with("layers.0.lin_edge.weight", {{1}, {0}}), "lin_edge");
  EXPECT_ERROR(with("layers.0.bias", {{2}, {0, 0}}), "[2], but needs [8]");
  EXPECT_ERROR(with("layers.0.att_src", {{1}, {0}}), "3 dimensions");
  EXPECT_ERROR(with("layers.0.att_src_bias", {{2}, {0, NAN}}), "not a finite number");
  EXPECT_ERROR(with("layers.1.lin.weight", {{6, 1}, std::vector<float>(6)}), "takes 1 inputs");

  Safetensors file = to_safetensors(deep_model());
  file.metadata["cugat_model"] = R"({"layers": 7})";
  EXPECT_ERROR(from_safetensors(file), "metadata is damaged");
  file.metadata["cugat_format"] = "5";
  EXPECT_ERROR(from_safetensors(file), "use a newer one");
}

TEST(Matching, FeaturesAndClassesGoByName) {
  Dataset data = make_toy();
  data.feature_names = {"a", "b", "c", "d", "e"};
  Model model = deep_model();
  model.feature_names = data.feature_names;
  const Prediction expected = predict(model, data, kOnCpu);

  data.feature_names = {"E", "b", "c", "d", "A"};
  for (std::size_t at = 0; at < data.features.values.size(); at += 5) {
    std::swap(data.features.values[at], data.features.values[at + 4]);
  }
  std::ranges::reverse(data.class_names);
  for (Index& label : data.labels) label = 2 - label;
  const Prediction actual = predict(model, data, kOnCpu);
  EXPECT_TRUE(same_bits(actual.logits, expected.logits));
  EXPECT_EQ(actual.labels, expected.labels);

  data.class_names[0] = "new";
  EXPECT_ERROR(predict(model, data, kOnCpu), "has the class 'new'");
  data.feature_names[1] = "z";
  EXPECT_ERROR(predict(model, data, kOnCpu), "the data lacks: 'b'");
  EXPECT_ERROR(predict(model, make_toy({.features = 6}), kOnCpu), "5 features, but the data has 6");
  EXPECT_ERROR(predict(model, make_toy({.task = Task::regression}), kOnCpu), "task is classes");
}

TEST(Matching, NewDataIsStandardisedAsTheTrainingGraphsWere) {
  Dataset data = make_toy({.features = 1, .graphs = 4});
  for (Index node = 0; node < data.nodes(); ++node) {
    data.features.values[node] = static_cast<float>(node % 4 < 2 ? node % 4 * 4 : 100);
  }
  const Recipe recipe{.preprocessing = {.normalization = Normalization::standard}, .epochs = 0};
  const Model model = train(data, {.recipe = recipe, .execution = {Device::cpu}}).model;
  EXPECT_THAT(model.preprocessing.mean, testing::ElementsAre(2));
  EXPECT_THAT(model.preprocessing.deviation, testing::ElementsAre(2));
}

TEST(Metrics, HaveTheirTextbookValues) {
  const std::vector<float> two{0, 1, 0, 3, 0, 3, 0, -1};
  const Metrics classes = evaluate(two, {Task::classes, 2, {1, 0, 1, 0}});
  EXPECT_DOUBLE_EQ(classes.metric, 0.75);
  EXPECT_DOUBLE_EQ(*classes.roc_auc, 2.5 / 4);
  EXPECT_FALSE(evaluate(two, {Task::classes, 2, {1, 1, 1, 1}}).roc_auc);
  // 2 true positives, 1 false positive and 2 false negatives.
  EXPECT_DOUBLE_EQ(evaluate(two, {Task::multilabel, 2, {}, {1, 1, 0, 1, 0, 0, 0, 1}}).metric,
                   4.0 / 7);
  const Metrics numbers = evaluate(std::vector<float>{1, 2}, {Task::regression, 1, {}, {0, 4}});
  EXPECT_DOUBLE_EQ(*numbers.rmse, std::sqrt(2.5));
  EXPECT_DOUBLE_EQ(numbers.metric, 1 - 2.5 / 4);
}

TEST(Metrics, ForImbalanceHaveTheirTextbookValues) {
  // By score the classes are 1, 0 and 1 tied, 0, 0. The first four are predicted to be 1.
  const std::vector<float> logits{0, 9, 0, 5, 0, 5, 0, 1, 0, -1};
  const Metrics rare_ones = evaluate(logits, {Task::classes, 2, {1, 0, 1, 0, 0}});
  EXPECT_DOUBLE_EQ(*rare_ones.average_precision, (1 + 2.0 / 3) / 2);
  EXPECT_DOUBLE_EQ(*rare_ones.macro_f1, (4.0 / 6 + 2.0 / 4) / 2);
  EXPECT_DOUBLE_EQ(*evaluate(logits, {Task::classes, 2, {1, 1, 1, 0, 1}}).average_precision, 0.5);
}

TEST(Metrics, LeaveOutAMissingTargetAlone) {
  const std::vector<float> logits{1, 100, 2, 7, 3, 200};
  const Metrics each = evaluate(logits, {Task::regression, 2, {}, {0, 100, 2, NAN, 4, 300}});
  EXPECT_THAT(each.r2_each, testing::ElementsAre(1 - 2.0 / 8, 1 - 1e4 / 2e4));
  EXPECT_DOUBLE_EQ(each.metric, 0.625);
  EXPECT_DOUBLE_EQ(evaluate(logits, {Task::multilabel, 2, {}, {1, 1, 1, NAN, 1, 1}}).metric, 1);
}

}  // namespace
}  // namespace cugat::test
