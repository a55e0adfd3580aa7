// What the general model reads of the edges. The Python tests check a whole model's logits.
#include "host/model/preprocess/edge_inputs.h"

#include <cmath>

#include "host/model/preprocess/matching.h"
#include "host/model/sizes.h"
#include "host/tasks/prediction_task.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

using Values = std::vector<float>;

/// 0>1 twice, 1>0, 2>1 and a loop, with a feature that scaling leaves as it is.
struct Ratings {
  explicit Ratings(bool directed) {
    model.preprocessing = {.directed = directed, .degree = true};
    model.edges = {.directions = directed, .feature_names = {"w"}};
    model.edges.scaling.mean = {0};
    model.edges.scaling.deviation = {1};
    inputs = EdgeInputs(data, {}, model);
  }
  Values summary_of(Index node) {
    const std::span<const float> summary = inputs.summary_of(node);
    return {summary.begin(), summary.end()};
  }

  Dataset data{.edges = {4, {0, 0, 1, 2, 1}, {1, 1, 0, 1, 1}},
               .edge_features = {1, {1, 2, 3, -4, 5}},
               .edge_feature_names = {"W"}};
  Model model{.blocks = Blocks{}};
  EdgeInputs inputs;
  /// With a loop, and 0>2, which only a second hop would add.
  const Csr attended = to_csr(AdjacencyLists{{1}, {0, 1, 2}, {0, 1}, {}});
};

TEST(EdgeInputs, OfAnUndirectedPairAreTheMeanOfItsEdges) {
  Ratings ratings(false);
  EXPECT_EQ(edge_input_count(ratings.model), 1);
  EXPECT_EQ(ratings.inputs.along(ratings.attended, in_order(4)), (Values{2, 2, 5, -4, 0, -4}));
  EXPECT_EQ(ratings.inputs.along(to_csr(AdjacencyLists{{1}, {}}), std::vector{2, 1}), Values{-4});
  EXPECT_EQ(ratings.summary_of(1), Values{-1});
  EXPECT_EQ(ratings.summary_of(3), Values{0});
}

TEST(EdgeInputs, TellTheDirectionsApart) {
  Ratings ratings(true);
  EXPECT_EQ(edge_input_count(ratings.model), 4);
  EXPECT_EQ(ratings.inputs.along(ratings.attended, in_order(4)),
            (Values{3,  1.5, 1, 1, /**/ 1.5, 3, 1, 1, /**/ 5, 5,  1, 1,  //
                    -4, 0,   1, 0, /**/ 0,   0, 0, 0, /**/ 0, -4, 0, 1}));
  const auto log_two = static_cast<float>(std::log(2.0));
  EXPECT_EQ(ratings.summary_of(1), (Values{-1.25, 3, log_two}));
  EXPECT_EQ(ratings.summary_of(2), (Values{0, -4, log_two}));
  ratings.model.attention = Attention::gcn;
  EXPECT_EQ(edge_input_count(ratings.model), 0);
}

Dataset with_edge_features(Dataset data) {
  data.edge_feature_names = {"size", "flag"};
  data.edge_features.columns = 2;
  for (std::size_t edge = 0; edge < data.edges.sources.size(); ++edge) {
    data.edge_features.values.push_back(edge % 9 == 0 ? std::nanf("")
                                                      : static_cast<float>(edge * 7 % 11));
    data.edge_features.values.push_back(edge % 3 == 0 ? 1 : 0);
  }
  return data;
}

class WithEdges : public DeviceTest {
 protected:
  TrainOptions options_for(const Dataset& of) const {
    TrainOptions options{.recipe = general_recipe(of), .execution = {GetParam()}};
    options.recipe.blocks = {.depth = 2, .heads = 2, .width = 4};
    options.recipe.bidirectional = true;
    options.recipe.epochs = 4;
    return options;
  }
  Values logits(const Model& model, const Dataset& of) const {
    return predict(model, of, {.execution = {GetParam()}}).logits;
  }

  const Dataset data = with_edge_features(make_toy({.nodes = 60, .edges = 70}));
  const TemporaryFolder folder;
};

TEST_P(WithEdges, ARunResumesAndItsFileKeepsTheirScaling) {
  TrainOptions options = options_for(data);
  const TrainResult whole = train(data, options);
  options.recipe.epochs = 2;
  options.checkpoint = folder / "run";
  train(data, options);
  options = resume_options(folder / "run");
  options.recipe.epochs = 4;
  EXPECT_TRUE(train(data, options).runs[0].history == whole.runs[0].history);
  Dataset other = data;
  ++other.edge_features.values[2];
  EXPECT_ERROR(train(other, options), "made from other data");

  save_model(whole.model, folder / "model");
  EXPECT_TRUE(same_bits(logits(load_model(folder / "model"), data), logits(whole.model, data)));
  EXPECT_FALSE(same_bits(logits(whole.model, other), logits(whole.model, data)));
}

TEST_P(WithEdges, TheRowsThatTrainingSkipsChangeNoScore) {
  for (const Index graphs : {1, 5}) {
    const Dataset toy = with_edge_features(make_toy({.nodes = 90, .edges = 60, .graphs = graphs}));
    TrainOptions options = options_for(toy);
    options.recipe.batch_size = 1;
    const TrainResult result = train(toy, options);
    const Prediction all = predict(result.model, toy, {.execution = {GetParam()}});
    EXPECT_NEAR(result.runs[0].test->loss, all.test->loss, 1e-5);
  }
}

TEST_P(WithEdges, AFeatureThatTheDataLacksIsMissing) {
  const Model model = train(data, options_for(data)).model;
  Dataset blank = data, lacking = data;
  lacking.edge_features = {1};
  lacking.edge_feature_names = {"flag"};
  for (std::size_t at = 0; at < data.edge_features.values.size(); at += 2) {
    blank.edge_features.values[at] = std::nanf("");
    lacking.edge_features.values.push_back(data.edge_features.values[at + 1]);
  }
  EXPECT_TRUE(same_bits(logits(model, lacking), logits(model, blank)));
  lacking.edge_feature_names = {"colour"};
  EXPECT_ERROR(logits(model, lacking), "edge features that the model does not take: 'colour'");
}

TEST_P(WithEdges, ThePapersModelAndTheBaselineReadNone) {
  const Dataset bare = make_toy({.nodes = 60, .edges = 70});
  const TrainOptions paper{.recipe = {.epochs = 2}, .execution = {GetParam()}};
  EXPECT_TRUE(train(data, paper).runs[0].history == train(bare, paper).runs[0].history);
  EXPECT_EQ(task_for(data)->trained_baselines(options_for(data), train).at(0).metrics.loss,
            task_for(bare)->trained_baselines(options_for(bare), train).at(0).metrics.loss);
}

CUGAT_ON_EACH_DEVICE(WithEdges);

}  // namespace
}  // namespace cugat::test
