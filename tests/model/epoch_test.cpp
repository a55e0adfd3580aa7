// What the emulated device sees of an epoch.
#include "host/train/session.h"
#include "tests/emulator/emulator.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

emulator::Counters count_one_epoch(const Dataset& data, TrainOptions options) {
  options.execution.device = Device::cuda;
  const Job job(data, options);
  Session session(job);
  session.start(0);
  const emulator::Counters before = emulator::counters();
  session.enqueue_epochs(1);
  session.backend().synchronize();
  const emulator::Counters after = emulator::counters();
  EXPECT_EQ(after.copies, before.copies);
  EXPECT_EQ(after.allocations, before.allocations);
  EXPECT_EQ(after.synchronizations, before.synchronizations + 1);
  EXPECT_EQ(session.look().epoch, 1);
  EXPECT_EQ(emulator::take_fault(), "");
  return {.launches = after.launches - before.launches + after.memsets - before.memsets,
          .graph_launches = after.graph_launches - before.graph_launches};
}

TEST(Epoch, CoraIsOneGraphOfAtMostTwentyLaunches) {
  REQUIRE_SHARED("data/planetoid/ind.cora.x");
  for (const bool all_rows : {false, true}) {
    const emulator::Counters counted =
        count_one_epoch(load_dataset("cora"), {.all_rows = all_rows});
    EXPECT_EQ(counted.graph_launches, 1);
    EXPECT_LE(counted.launches, 20);
  }
}

TEST(Epoch, BatchesResidualsAndCublasStayInOneGraph) {
  const Dataset data = make_toy({.nodes = 42, .graphs = 7, .task = Task::multilabel});
  TrainOptions options{
      .recipe = {.hidden = {4, 4}, .heads = {2, 2, 3}, .residual = true, .batch_graphs = 2},
      .execution = {.projection = Projection::cublas}};
  const emulator::Counters recorded = count_one_epoch(data, options);
  options.eager = true;
  const emulator::Counters eager = count_one_epoch(data, options);
  EXPECT_EQ(recorded.graph_launches, 1);
  EXPECT_EQ(eager.graph_launches, 0);
  EXPECT_EQ(eager.launches, recorded.launches);
}

TEST(Epoch, TheGeneralRecipeWithItsSortIsOneGraph) {
  const Dataset data = make_toy({.outputs = 2});
  TrainOptions options{.recipe = general_recipe(data)};
  options.recipe.blocks->label_inputs = true;
  ASSERT_EQ(options.recipe.select, Selection::roc_auc);
  EXPECT_EQ(count_one_epoch(data, options).graph_launches, 1);
}

TEST(Epoch, EachStepThatMakesItsOwnBatchIsOneGraph) {
  const auto graph_launches = [](const Dataset& data, std::vector<Index> fanout) {
    TrainOptions options{.recipe = general_recipe(data)};
    options.recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
    options.recipe.fanout = std::move(fanout);
    options.recipe.batch_size = 2;
    return count_one_epoch(data, options).graph_launches;
  };
  // The training steps, the validation's, and the judgement.
  EXPECT_EQ(graph_launches(make_toy(), {3, 3}), 4 + 4 + 1);
  EXPECT_EQ(graph_launches(make_graphs(std::vector<Index>(12, 5)), {}), 3 + 2 + 1);
  EXPECT_EQ(graph_launches(as_links(make_toy()), {}), 1 + 1 + 1);
}

TEST(Epoch, FeaturesLargerThanTheDeviceTrainToTheSameBits) {
  Dataset data = make_toy({.nodes = 2000, .edges = 3000, .features = 8000});
  std::fill(data.split.begin() + 60, data.split.end(), Split::none);
  TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cuda}};
  options.recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
  options.recipe.preprocessing.normalization = Normalization::standard;
  options.recipe.input_dropout = 0;
  options.recipe.epochs = 2;
  options.recipe.batch_size = 2;
  options.all_rows = true;
  bool said = false;
  options.on_sampling = [&](const Recipe& recipe) { said = recipe.fanout == std::vector{10, 10}; };
  const TrainResult capped = [&] {
    const emulator::ScopedSettings small(
        {.total_memory = data.features.values.size() * sizeof(float) - 1});
    return train(data, options);
  }();
  EXPECT_TRUE(said);
  EXPECT_THAT(capped.notes, testing::Contains(testing::ContainsRegex("pinned.* [1-9][0-9]?%")));

  options.recipe = capped.recipe;
  const TrainResult free = train(data, options);
  EXPECT_THAT(free.notes, testing::IsEmpty());
  EXPECT_TRUE(capped.runs[0].history == free.runs[0].history);
  EXPECT_TRUE(same_bits(flatten(capped.model), flatten(free.model)));
  EXPECT_NEAR(capped.runs[0].test->loss, free.runs[0].test->loss, 1e-5);
  EXPECT_EQ(emulator::take_fault(), "");
}

TEST(Epoch, TheOrderOfBlocksAndWarpsChangesNoBit) {
  const Dataset data = make_toy({.nodes = 300, .edges = 3000});
  const auto train_in = [&](emulator::Schedule schedule) {
    const emulator::ScopedSettings settings({.schedule = schedule});
    return train(data, {.recipe = {.epochs = 2}, .execution = {Device::cuda}}).model.layers;
  };
  const std::vector<Layer> forward = train_in(emulator::Schedule::forward);
  EXPECT_TRUE(forward == train_in(emulator::Schedule::reversed));
  EXPECT_TRUE(forward == train_in(emulator::Schedule::random));
}

TEST(Epoch, AJobThatCannotFitIsRefusedWithBothFigures) {
  const emulator::ScopedSettings small({.total_memory = 20 << 20});
  const TrainOptions options{.recipe = {.hidden = {1024}}, .execution = {Device::cuda}};
  EXPECT_THAT(
      [&] { train(make_toy({.nodes = 1000, .edges = 5000}), options); },
      testing::ThrowsMessage<Error>(testing::ContainsRegex("training.*bytes.*bytes.*free")));
  EXPECT_EQ(emulator::take_fault(), "");
}

}  // namespace
}  // namespace cugat::test
