// Every kind of model against the dense float64 one: predictions, and a training step with dropout.
#include <gmock/gmock.h>

#include "host/batches/fixed_batches.h"
#include "host/model/values.h"
#include "host/train/session.h"
#include "tests/model/dense_model.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"

namespace cugat::test {
namespace {

constexpr double kTolerance = 1e-5;

/// The device trains a regression on standardised targets, with parameters to match.
Doubles gradient_on_device(const Job& job, const Masks& masks, const std::vector<Index>& scored) {
  Dataset data = job.prepared.dataset;
  data.targets = job.prepared.scale.apply(job.prepared.labels);
  const Model model = with_tensors(*job.options.initial, job.network.tensors, job.first_tensors(0));
  return DenseModel(data, model, masks).gradient(scored);
}

class Family : public DeviceTest {
 protected:
  /// Between them these take each kernel and projection, with and without skipping rows.
  std::vector<TrainOptions> ways() const {
    return {{.execution = {GetParam(), Projection::sparse, Kernels::fused}},
            {.execution = {GetParam(), Projection::cublas, Kernels::staged}},
            {.execution = {GetParam(), Projection::automatic, Kernels::fused}, .all_rows = true}};
  }

  void expect_predictions(const Dataset& data, const Model& model) const {
    const DenseModel::Outputs expected = DenseModel(data, model).forward();
    const bool deep = model.layers.size() > 1;
    for (const TrainOptions& way : ways()) {
      const Prediction actual = predict(model, data, {way.execution, true, deep});
      EXPECT_LT(relative_error(actual.logits, expected.logits), kTolerance);
      EXPECT_LT(deep ? relative_error(actual.embeddings, expected.embeddings) : 0, kTolerance);
      ASSERT_EQ(actual.attention.size(), model.layers.size());
      for (std::size_t layer = 0; layer < model.layers.size(); ++layer) {
        EXPECT_LT(relative_error(actual.attention[layer], expected.attention[layer]), kTolerance);
      }
    }
  }

  /// With a learning rate of 0, the gradient left after an epoch is that of its last batch.
  void expect_epoch(const Dataset& data, const Model& model, Recipe recipe) const {
    recipe.learning_rate = 0;
    recipe.input_dropout = 0.3F;
    recipe.attention_dropout = 0.2F;
    recipe.feature_dropout = 0.4F;
    Doubles gradient;
    double train_loss = 0;
    for (TrainOptions options : ways()) {
      options.recipe = recipe;
      options.initial = model;
      options.eager = true;
      const Job job(data, options);
      const auto& training = dynamic_cast<const FixedBatches&>(*job.batches).training;
      for (Index batch = 0; batch < std::ssize(training) && gradient.empty(); ++batch) {
        const std::vector<Index>& order = training[batch].subgraph->nodes;
        const Masks masks{recipe, dropout_seed(7, 0), batch, order};
        const DenseModel dense(data, model, masks);
        std::vector<Index> scored = order;
        std::erase_if(scored, [&](Index node) { return data.split[node] != Split::train; });
        train_loss += dense.loss(scored) / static_cast<double>(training.size());
        if (batch + 1 == std::ssize(training)) gradient = gradient_on_device(job, masks, scored);
      }
      Session session(job);
      session.start(7);
      session.enqueue_epochs(1);
      EXPECT_LT(relative_error(flatten(session.gradients()), gradient), kTolerance);
      EpochRecord record = session.history(0, 1).front();
      job.prepared.scale.restore(record);
      const DenseModel plain(data, model);
      EXPECT_NEAR(record.train_loss / train_loss, 1, kTolerance);
      EXPECT_NEAR(record.val_loss / plain.loss(items_in(data, Split::validation)), 1, kTolerance);
      options.recipe.epochs = 0;
      EXPECT_NEAR(train(data, options).runs[0].test->loss / plain.loss(items_in(data, Split::test)),
                  1, kTolerance);
    }
  }

  void expect_all(const Recipe& recipe, const Toy& toy = {}) const {
    const Dataset data = make_toy(toy);
    const Model model = random_model(data, recipe);
    expect_predictions(data, model);
    expect_epoch(data, model, recipe);
  }
};

TEST_P(Family, TwoLayers) { expect_all({.hidden = {8}, .heads = {2, 1}}); }

TEST_P(Family, OneLayer) { expect_all({.hidden = {}, .heads = {3}}); }

TEST_P(Family, OddWidthsAndAveragedHeadsOnADirectedGraph) {
  expect_all({.hidden = {3, 9}, .heads = {3, 1, 2}, .preprocessing = {.directed = true}});
}

TEST_P(Family, IdentityAndProjectedResiduals) {
  const Recipe recipe{.hidden = {3, 3, 2}, .heads = {1, 2, 2, 1}, .residual = true};
  std::vector<Residual> kinds;
  for (const Layer& layer : random_model(make_toy(), recipe).layers)
    kinds.push_back(layer.residual);
  using enum Residual;
  EXPECT_THAT(kinds, testing::ElementsAre(none, identity, projected, none));
  expect_all(recipe);
}

TEST_P(Family, ResidualsOnTheFirstAndLastLayersAsPyGHasThem) {
  const Dataset data = make_toy();
  Recipe recipe{.hidden = {3}, .heads = {2, 2}};
  Model model = random_model(data, recipe);
  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    model.layers[index].residual = Residual::projected;
    const std::vector<float>& weight = model.tensors.at(text("layers.", index, ".lin.weight"));
    model.tensors[text("layers.", index, ".res.weight")] = {weight.rbegin(), weight.rend()};
  }
  expect_predictions(data, model);
  expect_epoch(data, model, recipe);
  recipe.mask_per_head = true;  // The residual makes the first layer's inputs dense.
  expect_epoch(data, model, recipe);
}

TEST_P(Family, AMaskForEachHead) {
  expect_all({.hidden = {8}, .heads = {3, 1}, .mask_per_head = true});
  expect_all(
      {.hidden = {4}, .heads = {1, 2}, .attention = Attention::constant, .mask_per_head = true});
  // An identity residual, a projected one, and a head of two packs.
  expect_all(
      {.hidden = {3, 3, 10}, .heads = {1, 2, 2, 2}, .residual = true, .mask_per_head = true});
}

TEST_P(Family, SeveralHops) {
  expect_all({.hidden = {4}, .heads = {2, 1}, .preprocessing = {.hops = 2}}, {.edges = 30});
  expect_all({.hidden = {4}, .heads = {2, 1}, .preprocessing = {.directed = true, .hops = 3}});
}

TEST_P(Family, GlobalAttentionStaysWithinEachGraph) {
  const Recipe recipe{.hidden = {4}, .heads = {2, 1}, .preprocessing = {.hops = kAllHops}};
  expect_all(recipe);
  expect_all(recipe, {.graphs = 4});
}

TEST_P(Family, ConstantAttention) {
  expect_all({.hidden = {4}, .heads = {2, 2}, .attention = Attention::constant});
}

TEST_P(Family, Gcn) {
  Recipe recipe = preset("gcn");
  expect_all(recipe, {.nodes = 60, .edges = 60});
  recipe.preprocessing.directed = true;
  expect_all(recipe, {.nodes = 60, .edges = 90});
}

TEST_P(Family, MultiLabelOnStandardisedFeatures) {
  expect_all(
      {.hidden = {4}, .heads = {2, 3}, .preprocessing = {.normalization = Normalization::standard}},
      {.task = Task::multilabel});
}

TEST_P(Family, RegressionOnRawFeatures) {
  expect_all(
      {.hidden = {4}, .heads = {2, 1}, .preprocessing = {.normalization = Normalization::none}},
      {.outputs = 2, .task = Task::regression});
}

TEST_P(Family, BatchesOfGraphs) {
  expect_all({.hidden = {4}, .heads = {2, 1}, .batch_size = 2}, {.nodes = 42, .graphs = 7});
}

TEST_P(Family, NoEdges) { expect_all({.hidden = {4}, .heads = {2, 1}}, {.edges = 0}); }

TEST_P(Family, FeaturesThatAreAllZero) {
  Dataset data = make_toy();
  std::ranges::fill(data.features.values, 0.0F);
  const Recipe recipe{.hidden = {4}, .heads = {2, 1}};
  expect_predictions(data, random_model(data, recipe));
  expect_epoch(data, random_model(data, recipe), recipe);
}

CUGAT_ON_EACH_DEVICE(Family);

}  // namespace
}  // namespace cugat::test
