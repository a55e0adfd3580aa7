// What the emulated device sees of an epoch.
#include "host/train/run_group.h"
#include "host/train/tuning.h"
#include "tests/emulator/emulator.h"
#include "tests/model/toy.h"
#include "tests/model/toy_database.h"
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
  EXPECT_EQ(session.state().epoch, 1);
  EXPECT_EQ(emulator::take_fault(), "");
  return {.launches = after.launches - before.launches + after.memsets - before.memsets,
          .graph_launches = after.graph_launches - before.graph_launches};
}

GraphSize graph_of(const Dataset& data, const std::vector<Recipe>& recipes, bool all_rows = false) {
  RunGroup::Jobs jobs;
  jobs.reserve(recipes.size());
  for (const Recipe& recipe : recipes) {
    jobs.push_back(std::make_shared<Job>(
        data, TrainOptions{.recipe = recipe, .execution = {Device::cuda}, .all_rows = all_rows}));
    EXPECT_TRUE(jobs.back()->shares_launches);
  }
  const std::vector<GraphSize> graphs = RunGroup(jobs, 0).session(0).backend().captured();
  EXPECT_EQ(graphs.size(), 1U);
  return graphs.at(0);
}

TEST(Epoch, CoraIsOneGraphWithAChainOfTen) {
  REQUIRE_SHARED("data/planetoid/ind.cora.x");
  const Dataset cora = load_dataset("cora");
  for (const bool all_rows : {false, true}) {
    const GraphSize size = graph_of(cora, {Recipe{}}, all_rows);
    EXPECT_EQ(size.nodes, 16);
    EXPECT_EQ(size.longest_chain, 10);
  }
  const emulator::Counters counted = count_one_epoch(cora, {});
  EXPECT_EQ(counted.graph_launches, 1);
  EXPECT_EQ(counted.launches, 16);
}

TEST(Epoch, ABlockIsTwoLaunchesForwardAndFourBackAndAHubAddsOneEachWay) {
  for (const Index hub_edges : {0, 2100}) {
    Dataset data = make_toy({.nodes = 40 + hub_edges});
    for (Index spoke = 40; spoke < data.nodes(); ++spoke) {
      data.edges.sources.push_back(spoke);
      data.edges.targets.push_back(0);
    }
    Recipe recipe = general_recipe(data);
    recipe.edge_repeats = false;  // An input of the edges would add launches.
    recipe.blocks->depth = 1;
    const GraphSize one = graph_of(data, {recipe}, true);
    recipe.blocks->depth = 2;
    const GraphSize two = graph_of(data, {recipe}, true);
    const int training = two.longest_chain - one.longest_chain;
    const int forward = two.nodes - one.nodes - training;  // The validation's.
    EXPECT_EQ(forward, hub_edges > 0 ? 3 : 2);
    EXPECT_EQ(training - forward, hub_edges > 0 ? 5 : 4);
  }
}

TEST(Epoch, ManyModelsTakeTheLaunchesOfTheLargest) {
  const Dataset data = make_toy({.outputs = 2});
  EXPECT_EQ(graph_of(data, std::vector<Recipe>(kMaxModels)).nodes,
            graph_of(data, {Recipe{}}).nodes);

  const std::vector<Recipe> grid = tuning_grid(general_recipe(data), *task_for(data));
  const Recipe& with_labels = grid.at(4);
  EXPECT_EQ(graph_of(data, grid).nodes, graph_of(data, {with_labels}).nodes);

  for (const Attention attention : {Attention::gcn, Attention::gatv2, Attention::dot}) {
    Recipe recipe = grid.back();
    recipe.edge_repeats = false;  // The last two share no launch that reads the edges' inputs.
    recipe.attention = attention;
    EXPECT_EQ(graph_of(data, {recipe, recipe}).nodes, graph_of(data, {recipe}).nodes);
  }
}

TEST(Epoch, RunsThatNeedALibraryCallKeepAStreamEach) {
  const auto shares = [](const Dataset& data, const Execution& execution) {
    return Job(data, {.recipe = general_recipe(data), .execution = execution}).shares_launches;
  };
  EXPECT_TRUE(shares(make_toy(), {Device::cuda}));
  EXPECT_FALSE(shares(make_toy({.features = 300}), {Device::cuda}));
  EXPECT_FALSE(shares(make_toy(), {.device = Device::cuda, .kernels = Kernels::staged}));
  EXPECT_FALSE(shares(make_toy(), {.device = Device::cuda, .precision = Precision::bf16}));
  EXPECT_FALSE(shares(as_links(make_toy()), {Device::cuda}));
}

TEST(Epoch, OnAFullDeviceValidationTakesNoMemoryOfItsOwn) {
  const Dataset data = make_toy({.nodes = 2000, .edges = 4000});
  const TrainOptions options{.execution = {Device::cuda}, .all_rows = true};
  const std::size_t overlapped = Job(data, options).run_bytes;
  const emulator::ScopedSettings small({.total_memory = 3 * overlapped});
  EXPECT_LT(Job(data, options).run_bytes, overlapped);
}

TEST(Epoch, TheRunsOfTrainShareTheirGraphs) {
  const emulator::Counters before = emulator::counters();
  train(make_toy(), {.recipe = {.epochs = 3}, .runs = 40, .execution = {Device::cuda}});
  EXPECT_EQ(emulator::counters().graph_launches - before.graph_launches, 2 * 3);
}

TEST(Epoch, BatchesResidualsAndCublasStayInOneGraph) {
  const Dataset data = make_toy({.nodes = 42, .graphs = 7, .task = Task::multilabel});
  TrainOptions options{
      .recipe = {.hidden = {4, 4}, .heads = {2, 2, 3}, .residual = true, .batch_size = 2},
      .execution = {.projection = Projection::cublas}};
  const emulator::Counters recorded = count_one_epoch(data, options);
  options.eager = true;
  const emulator::Counters eager = count_one_epoch(data, options);
  EXPECT_EQ(recorded.graph_launches, 1);
  EXPECT_EQ(eager.graph_launches, 0);
  EXPECT_EQ(eager.launches, recorded.launches);
}

TEST(Epoch, TheGeneralRecipeWithItsSortIsOneGraph) {
  Dataset data = make_toy({.nodes = 4200, .outputs = 2});
  std::fill(data.split.begin() + 40, data.split.end(), Split::validation);
  TrainOptions options{.recipe = general_recipe(data)};
  options.recipe.blocks = {.depth = 1, .heads = 1, .width = 8, .label_inputs = true};
  ASSERT_EQ(options.recipe.select, Selection::roc_auc);
  EXPECT_EQ(count_one_epoch(data, options).graph_launches, 1);
}

TEST(Epoch, EachStepThatMakesItsOwnBatchIsOneGraph) {
  const auto graph_launches = [](const Dataset& data, std::vector<Index> fanout) {
    TrainOptions options{.recipe = general_recipe(data)};
    options.recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
    options.recipe.fanout = std::move(fanout);
    options.recipe.batch_size = 2;
    options.recipe.hidden_links = 0.25F;
    return count_one_epoch(data, options).graph_launches;
  };
  // The training steps, the validation's, and the judgement.
  EXPECT_EQ(graph_launches(make_toy(), {3, 3}), 4 + 4 + 1);
  EXPECT_EQ(graph_launches(make_graphs(std::vector<Index>(12, 5)), {}), 3 + 2 + 1);
  EXPECT_EQ(graph_launches(as_links(make_toy()), {}), 4 + 1 + 1);
}

/// The largest of a run's graphs.
GraphSize training_step_of(const Job& job) {
  return std::ranges::max(Session(job).backend().captured(), {}, &GraphSize::nodes);
}

TEST(Epoch, TheLaunchesOfTablesDoNotGrowWithTheSchema) {
  for (const bool dated : {true, false}) {
    const auto launches = [&](int event_tables) {
      const Dataset data = make_database({dated, event_tables, 20});
      TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cuda}};
      options.recipe.blocks = {.depth = 3, .heads = 2, .width = 4};
      if (dated) options.recipe.fanout = {2, 2, 2};
      return training_step_of(Job(data, options)).nodes;
    };
    EXPECT_EQ(launches(1), launches(5)) << dated;
  }
}

TEST(Epoch, AThreeHopStepWaitsOnlyForTwoHopsAndTwoTransposes) {
  const Dataset data = make_toy({.nodes = 1500, .edges = 9000});
  TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cuda}};
  options.recipe.edge_repeats = false;
  options.recipe.blocks = {.depth = 3, .heads = 1, .width = 8};
  options.recipe.fanout = {10, 10, 5};
  options.recipe.batch_size = 100;
  Job job(data, options);
  // Dealing is 1 node, and numbering the seeds 7. A hop is 4 to list and 6 to number. A transpose
  // is its keys, its sort, its rows and its plan. The first sort is 1, and the others 4 + 2 x 2.
  constexpr int kSeeds = 1 + 7, kHop = 4 + 6, kFirstTranspose = 3 + 1, kTranspose = 3 + 8;
  constexpr int kPlansAndGather = 3 + 1, kModel = 28, kCount = 1;
  const GraphSize overlapped = training_step_of(job);
  EXPECT_EQ(overlapped.nodes, kSeeds + 3 * kHop + kFirstTranspose + 2 * kTranspose +
                                  kPlansAndGather + kModel + kCount);
  EXPECT_EQ(overlapped.longest_chain, kSeeds + 2 * kHop + 2 * kTranspose + kCount);
  job.overlaps = false;
  const GraphSize plain = training_step_of(job);
  EXPECT_EQ(plain.nodes, overlapped.nodes);
  EXPECT_EQ(plain.longest_chain, plain.nodes);
}

TEST(Epoch, AnyBranchOfAStepMayRunFirstAndTheRunIsThatOfThePlainOrder) {
  const auto expect_plain_bits = [](const Dataset& data, TrainOptions options, Index steps) {
    options.execution.device = Device::cuda;
    options.recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
    Job job(data, options);
    ASSERT_TRUE(job.overlaps);
    ASSERT_EQ(job.batches->steps(Purpose::train) + job.batches->steps(Purpose::validate), steps);
    // The run is taken back to within its second epoch, past a batch that was made ahead.
    const auto run = [&](emulator::Schedule schedule) {
      const emulator::ScopedSettings settings({.schedule = schedule});
      Session session(job);
      session.start(1);
      session.enqueue_steps(job.batches->steps(Purpose::train) + 1);
      if (schedule == emulator::Schedule::random) {
        const Snapshot snapshot = session.snapshot();
        session.enqueue_steps(1);
        session.restore(snapshot);
      }
      session.enqueue_steps(2 * job.batches->steps(Purpose::train) - 1);
      return session.snapshot();
    };
    const std::array overlapped{run(emulator::Schedule::forward), run(emulator::Schedule::reversed),
                                run(emulator::Schedule::random)};
    job.overlaps = false;
    const Snapshot plain = run(emulator::Schedule::forward);
    ASSERT_EQ(plain.history.size(), 3U);
    for (const Snapshot& each : overlapped) {
      EXPECT_TRUE(each.history == plain.history);
      EXPECT_TRUE(same_bits(flatten(each.parameters), flatten(plain.parameters)));
    }
    EXPECT_EQ(emulator::take_fault(), "");
  };
  const Dataset nodes = make_toy({.edges = 120}), links = as_links(nodes);
  const Dataset graphs = make_graphs(std::vector<Index>(12, 5));
  TrainOptions sampled{.recipe = general_recipe(nodes)}, batched{.recipe = general_recipe(graphs)};
  sampled.recipe.fanout = {3, 3};
  sampled.recipe.batch_size = 4;
  sampled.execution.projection = Projection::sparse;
  batched.recipe.batch_size = 2;
  // With an odd number of steps, the two batches change places in each epoch.
  expect_plain_bits(nodes, sampled, 2 + 2);
  expect_plain_bits(graphs, batched, 3 + 2);
  TrainOptions ranked{.recipe = general_recipe(links)}, dotted = ranked;
  ranked.recipe.hidden_links = 0.5F;
  expect_plain_bits(links, ranked, 2 + 1);
  task_for(links)->suit_decoder(dotted.recipe, Decoder::dot);
  expect_plain_bits(links, dotted, 1 + 1);
}

TEST(Epoch, OnAFullDeviceAStepMakesItsOwnBatchAndTheFeaturesStay) {
  const Dataset data = make_toy({.nodes = 2000, .edges = 8000, .features = 64});
  TrainOptions options{.recipe = general_recipe(data), .execution = {Device::cuda}};
  options.recipe.blocks = {.depth = 2, .heads = 1, .width = 8};
  options.recipe.fanout = {10, 10};
  const auto [taken, overlapped] = [&] {
    const Job job(data, options);
    return std::pair(emulator::settings().total_memory - job.engine->free_bytes(), job.run_bytes);
  }();
  const emulator::ScopedSettings small({.total_memory = taken + overlapped + kLibraryBytes});
  const Job job(data, options);
  EXPECT_FALSE(job.overlaps);
  EXPECT_FALSE(job.batches->reads_host());
  EXPECT_LT(job.run_bytes, overlapped);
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
    return train(data, {.recipe = {.epochs = 2}, .execution = {Device::cuda}}).model.tensors;
  };
  const auto forward = train_in(emulator::Schedule::forward);
  EXPECT_TRUE(forward == train_in(emulator::Schedule::reversed));
  EXPECT_TRUE(forward == train_in(emulator::Schedule::random));
}

TEST(Epoch, AGraphThatLeavesTooLittleForCublasIsSampled) {
  Dataset data = make_toy({.nodes = 3000, .edges = 3000});
  std::fill(data.split.begin() + 24, data.split.end(), Split::none);
  TrainOptions options{.recipe = {.hidden = {32}, .heads = {1, 1}, .epochs = 1},
                       .execution = {Device::cuda, Projection::cublas},
                       .eager = true,
                       .all_rows = true};
  options.recipe.batch_size = 2;
  constexpr std::size_t kWorkspace = 32 << 20, kHandle = 1 << 20, kCode = 2 << 20;
  const std::size_t needed = [&] {
    const Job job(data, options);
    const std::size_t taken = emulator::settings().total_memory - job.engine->free_bytes();
    return taken + job.run_bytes + kWorkspace + kHandle + kCode;
  }();
  const auto samples_with = [&](std::size_t bytes) {
    const emulator::ScopedSettings card(
        {.total_memory = bytes, .cublas_handle_bytes = kHandle, .cublas_code_bytes = kCode});
    const TrainResult result = train(data, options);
    EXPECT_THAT(result.warnings, testing::Not(testing::Contains(testing::HasSubstr("tested:"))));
    EXPECT_EQ(tune(data, options, {options.recipe}).result.recipe.fanout, result.recipe.fanout);
    return !result.recipe.fanout.empty();
  };
  EXPECT_TRUE(samples_with(needed - 1));
  EXPECT_FALSE(samples_with(needed + (64 << 10)));
  EXPECT_EQ(emulator::take_fault(), "");
}

TEST(Epoch, RunsTakeTurnsWhereCublasFitsOnlyOnce) {
  const emulator::ScopedSettings small({.total_memory = 100 << 20});
  const TrainOptions options{
      .recipe = {.epochs = 1}, .runs = 4, .execution = {Device::cuda, Projection::cublas}};
  EXPECT_EQ(train(make_toy(), options).runs.size(), 4U);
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
