// Models of whole graphs.
#include <numeric>
#include <span>

#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class WholeGraphs : public Stepped {};

TEST_P(WholeGraphs, BatchesOfGraphsAddUpToTheWholeSetsLoss) {
  // A graph of one node, one with no edge, and one a thousand times the size of others.
  for (const Task task : {Task::classes, Task::multilabel, Task::regression}) {
    const Dataset data =
        make_graphs({1, 2, 7, task == Task::classes ? 3000 : 40, 3, 5, 3, 4, 2, 6, 3, 3}, task);
    TrainOptions options = without_dropout(data);
    options.recipe.learning_rate = 0;
    options.recipe.batch_size = 3;
    options.recipe.pooling = task == Task::classes ? Pooling::attention : Pooling::mean_and_sum;
    const TrainResult result = train(data, options);
    const Prediction prediction = predict(result.model, data, {options.execution});
    const EpochRecord& epoch = result.runs[0].history.at(0);
    EXPECT_NEAR(epoch.train_loss / prediction.train->loss, 1, 1e-5);
    EXPECT_NEAR(epoch.val_loss / prediction.validation->loss, 1, 1e-5);
    EXPECT_EQ(result.runs[0].test->nodes, 3);
    if (task != Task::classes) continue;
    EXPECT_FLOAT_EQ(prediction.pooling_weights.at(0), 1);
    EXPECT_NEAR(
        std::accumulate(prediction.pooling_weights.begin(), prediction.pooling_weights.end(), 0.0),
        12, 1e-4);
  }
}

TEST_P(WholeGraphs, GraphsHaveTrueGradientsAndResume) {
  const Dataset data = with_weights(make_graphs({4, 1, 9, 6, 3, 12, 5, 7, 2, 8, 4, 6, 11, 3}));
  TrainOptions options = options_for(data);
  options.recipe.batch_size = 3;
  for (const Pooling pooling :
       {Pooling::mean_and_sum, Pooling::mean, Pooling::sum, Pooling::attention}) {
    options.recipe.pooling = pooling;
    options.recipe.attention = kEveryAttention[(static_cast<std::size_t>(pooling) + 2) % 5];
    expect_true_gradient(data, options);
  }
  expect_resumes(data, options, 4);
}

CUGAT_ON_EACH_DEVICE(WholeGraphs);

TEST(Steps, GraphsThatArePredictedInPartsGetWhatTheyGetAlone) {
  const Dataset data = make_graphs({70000, 70000, 5, 9});
  TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cpu}};
  options.recipe.blocks = {.depth = 1, .heads = 1, .width = 8};
  options.recipe.epochs = 0;
  const Model model = train(data, options).model;
  const Prediction all = predict(model, data, {.execution = options.execution, .attention = true});
  EXPECT_EQ(all.graph.nodes(), data.nodes());
  EXPECT_EQ(all.attention[0].size(), all.graph.sources.size());
  EXPECT_GT(all.graph.sources.back(), 140004);

  Dataset last = make_graphs({5, 9});
  last.features.values.assign(data.features.values.end() - std::ssize(last.features.values),
                              data.features.values.end());
  last.edges = {14,
                {data.edges.sources.end() - 12, data.edges.sources.end()},
                {data.edges.targets.end() - 12, data.edges.targets.end()}};
  for (Index& node : last.edges.sources) node -= 140000;
  for (Index& node : last.edges.targets) node -= 140000;
  EXPECT_LE(relative_error(predict(model, last, {options.execution}).logits,
                           std::span(all.logits).last(6)),
            1e-5);
}

}  // namespace
}  // namespace cugat::test
