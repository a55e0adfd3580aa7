// Training on samples of a graph, and predicting in slices.
#include <algorithm>

#include "host/batches/stored_matrix.h"
#include "host/infer/inference.h"
#include "host/infer/label_views.h"
#include "host/model/device.h"
#include "host/model/preprocess/matching.h"
#include "host/model/values.h"
#include "host/train/recipe.h"
#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class Samples : public Stepped {};

TEST_P(Samples, AFanOutAboveEveryDegreeGivesTheWholeGraphsLossAndGradients) {
  const Dataset data = with_weights(make_toy({.nodes = 90, .edges = 130}));
  const auto expect_same = [&](TrainOptions options, std::size_t layers) {
    const StepResult whole = first_step(data, options);
    options.recipe.fanout.assign(layers, 50);
    const StepResult sampled = first_step(data, options);
    EXPECT_NEAR(sampled.loss, whole.loss, 1e-5);
    EXPECT_LE(relative_error(sampled.gradients, whole.gradients), 1e-5);
  };
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = without_dropout(data);
    options.recipe.attention = attention;
    options.recipe.bidirectional = attention == Attention::gatv2;
    options.recipe.preprocessing.directed = attention == Attention::dot;
    if (attention == Attention::dot)
      options.recipe.preprocessing.normalization = Normalization::standard;
    if (attention == Attention::constant) options.execution.projection = Projection::sparse;
    expect_same(options, 2);
  }
  expect_same({.recipe = {.hidden = {4, 4},
                          .heads = {2, 2, 3},
                          .residual = true,
                          .input_dropout = 0,
                          .attention_dropout = 0,
                          .feature_dropout = 0},
               .execution = {GetParam(), Projection::sparse, Kernels::staged}},
              3);
}

TEST_P(Samples, SamplesResumeWithinAnEpoch) {
  const Dataset data = make_toy({.nodes = 100, .edges = 400, .task = Task::regression});
  TrainOptions options = options_for(data);
  options.recipe.fanout = {3, 2};
  options.recipe.batch_size = 7;
  options.recipe.blocks->label_inputs = true;
  options.execution.half_features = true;
  expect_resumes(data, options, 4);
}

TEST_P(Samples, SixteenBitFeaturesChangeTheLossByTheirRounding) {
  const Dataset data = make_toy();
  TrainOptions options = without_dropout(data);
  options.recipe.fanout = {3, 3};
  options.recipe.preprocessing.normalization = Normalization::standard;
  const float full = first_step(data, options).loss;
  options.execution.half_features = true;
  const float half = first_step(data, options).loss;
  EXPECT_NE(half, full);
  EXPECT_NEAR(half, full, 0x1p-9);
}

TEST_P(Samples, SlicesPredictWhatOnePassDoes) {
  const Dataset data = with_weights(make_toy({.nodes = 70, .edges = 300}));
  std::vector<TrainOptions> kinds(3, options_for(data, 0));
  kinds[0].recipe.preprocessing.normalization = Normalization::standard;
  kinds[0].recipe.blocks->label_inputs = true;
  kinds[1].recipe.attention = Attention::gatv2;
  kinds[2].recipe = {.hidden = {4}, .heads = {1, 2}, .attention = Attention::gcn, .epochs = 0};
  for (const TrainOptions& options : kinds) {
    const Model model = train(data, options).model;
    const PredictOptions wanted{.execution = options.execution, .embeddings = true};
    const Prediction whole = predict(model, data, wanted);
    const Network network = network_of(model);
    PreparedData problem = task_for(data)->prepare(model, options.execution, InputUse::gathered);
    Prediction sliced;
    const auto engine = open_engine(options.execution, sliced.device);
    const auto parameters =
        engine->upload(network.tensors.flatten(tensors_of(model, network.tensors)));
    const Inference inference{*engine, problem, network, wanted, {.parameters = parameters.data()},
                              64};
    infer_in_slices(inference, sliced);
    for (const LabelView& view : label_views(problem)) {
      problem.shown_labels = view.shown;
      Prediction other;
      infer_in_slices(inference, other);
      take_view(view, other, sliced);
    }
    EXPECT_LE(relative_error(sliced.logits, whole.logits), 1e-5);
    EXPECT_LE(relative_error(sliced.embeddings, whole.embeddings), 1e-5);
  }
}

TEST_P(Samples, RowsThatMovedToTheHostAreGatheredAsBefore) {
  constexpr Index kRows = 1500,
                  kColumns = 40;  // More than one pass of the blocks that read the host.
  const std::vector<float> values =
      make_toy({.nodes = kRows, .edges = 0, .features = kColumns}).features.values;
  DeviceInfo device;
  const auto engine = open_engine({GetParam()}, device);
  StoredMatrix matrix(*engine, values, kColumns);
  matrix.move_to_host(*engine);
  EXPECT_EQ(matrix.on_host(), !on_cpu());
  std::vector<Index> ids = in_order(kRows);
  matrix.cache(*engine, ids, values.size());
  std::ranges::reverse(ids);
  const auto device_ids = engine->upload(ids);
  const auto output = engine->upload(std::vector<float>(values.size(), NAN));
  engine->enqueue(
      GatherRows{{kRows}, device_ids.data(), matrix.store(), output.data(), kColumns, 0, kColumns},
      nullptr);
  EXPECT_TRUE(
      same_bits(engine->download(output.data(), output.size()), rows_of(values, kColumns, ids)));
}

TEST_P(Samples, WhatCannotApplyIsRefused) {
  const Dataset nodes = make_toy(), graphs = make_graphs({3, 4, 5, 6}), links = as_links(nodes);
  TrainOptions options = options_for(nodes);
  options.recipe.fanout = {5};
  EXPECT_ERROR(train(nodes, options), "needs 2 numbers, not 1");
  options.recipe.fanout = {5, 0};
  EXPECT_ERROR(train(nodes, options), "--fanout needs whole numbers from 1");
  options.recipe.fanout = {5, 5};
  EXPECT_ERROR(train(graphs, options), "no fan-out");
  EXPECT_ERROR(train(links, options), "cannot read the degree");
  EXPECT_ERROR(train(graphs, {}), "only the general recipe");
  const Model model = train(nodes, options_for(nodes, 0)).model;
  EXPECT_ERROR(predict(model, links), "predicts nodes, but the data was read for links");
  EXPECT_ERROR(predict(model, nodes, {.top = 3}), "only a model of links");
  const Model of_links = train(links, options_for(links, 0)).model;
  EXPECT_ERROR(predict(of_links, links, {.pairs = {0, {0}, {40}}}), "40");
}

CUGAT_ON_EACH_DEVICE(Samples);

TEST(Steps, AFallBackOnSamplingIsAtMostThreeDeepUnlessTheDepthWasChosen) {
  const Dataset sparse = make_toy({.nodes = 3000, .edges = 2000});
  TrainOptions usual{.recipe = general_recipe(sparse)}, chosen = usual;
  ASSERT_EQ(usual.recipe.blocks->depth, 6);
  chosen.recipe.blocks->depth = 4;
  ASSERT_TRUE(fall_back_on_sampling(usual, sparse) && fall_back_on_sampling(chosen, sparse));
  EXPECT_EQ(usual.recipe.fanout, (std::vector{10, 10, 5}));
  EXPECT_EQ(chosen.recipe.fanout, (std::vector{10, 10, 5, 5}));
}

}  // namespace
}  // namespace cugat::test
