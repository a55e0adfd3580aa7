// A GPU computes a batch's live rows, and not its capacity.
#include <algorithm>
#include <cmath>

#include "cugat/dataset.h"
#include "host/batches/row_budgets.h"
#include "tests/model/first_batch.h"
#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class LiveRows : public Stepped {
 protected:
  /// With `budget_of(live)` rows, the gradients are those of the whole capacity, and no row past
  /// the budget and the live ones is written.
  static void expect_stops(const Dataset& data, const TrainOptions& options,
                           const std::function<Index(Index)>& budget_of) {
    const Job job(data, options);
    Engine& engine = *job.engine;
    const FirstBatch first(job);
    const BatchView& view = first.view();
    const auto count = [&](const Index* live) { return engine.download(live, 1).front(); };
    const BatchView bounded = view.bounded(
        [&](const Index* live) { return live != nullptr ? budget_of(count(live)) : 0; });
    const FirstStep whole = first.step(engine, view), stopped = first.step(engine, bounded);
    EXPECT_LE(relative_error(flatten(stopped.gradients), flatten(whole.gradients)), 1e-6);

    const Index inputs = count(view.input_rows.end), computed = std::max(inputs, budget_of(inputs));
    ASSERT_LT(computed, view.input_rows.capacity);
    EXPECT_LT(stopped.written, whole.written);
    if (data.level != Level::graphs) return;
    // Every layer has the same rows, and sums over them take a fixed amount of memory besides.
    EXPECT_LE(stopped.written / whole.written, 1.2 * computed / view.input_rows.capacity);
  }

  /// One graph is far larger than the others, and is not in the first batch.
  static Dataset skewed_graphs() {
    std::vector<Index> sizes(40, 30);
    sizes[0] = 400;
    return with_weights(make_graphs(sizes));
  }
};
INSTANTIATE_TEST_SUITE_P(, LiveRows, ::testing::Values(Device::cuda), DeviceTest::name);

TEST_P(LiveRows, OurKernelsStopAtTheLastLiveRow) {
  const Dataset graphs = skewed_graphs(),
                nodes = with_weights(make_toy({.nodes = 400, .edges = 700}));
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = options_for(graphs);
    options.recipe.attention = attention;
    options.recipe.batch_size = 4;

    expect_stops(graphs, options, [](Index) { return 0; });

    options = options_for(nodes);
    options.recipe.attention = attention;
    options.recipe.batch_size = 9;
    options.recipe.fanout = {4, 4};
    expect_stops(nodes, options, [](Index) { return 0; });
  }
}

TEST_P(LiveRows, EveryKindOfStageStops) {
  const Dataset nodes = make_toy({.nodes = 400, .edges = 700}), links = as_links(nodes);
  const auto expect_with = [&](const char* name, const Dataset& data, auto change) {
    SCOPED_TRACE(name);
    TrainOptions options = options_for(data);
    change(options);
    options.recipe.batch_size = 9;
    options.recipe.fanout = {4, 4};
    expect_stops(data, options, [](Index live) { return live; });  // bf16 takes cuBLAS.
  };
  expect_with("bf16", nodes, [](auto& to) { to.execution.precision = Precision::bf16; });
  expect_with("staged", nodes, [](auto& to) { to.execution.kernels = Kernels::staged; });
  expect_with("sparse", nodes, [](auto& to) { to.execution.projection = Projection::sparse; });
  expect_with("labels", nodes, [](auto& to) { to.recipe.blocks->label_inputs = true; });
  expect_with("paper", nodes, [](auto& to) { to.recipe = preset("pubmed"); });
  expect_with("ranker", with_sides(links, 380, 20), [](auto& /*as it is*/) {});
  expect_with("dot", links, [](auto& to) { to.recipe.decoder = Decoder::dot; });
}

TEST_P(LiveRows, CublasDoesTheBudgetAndTheRowsPastItAreStillMultiplied) {
  const Dataset graphs = skewed_graphs(), nodes = make_toy({.nodes = 400, .edges = 700});
  for (const Index surplus : {-5, 0, 3}) {
    SCOPED_TRACE(surplus);
    for (const Dataset* data : {&graphs, &nodes}) {
      TrainOptions options = options_for(*data);
      options.execution.projection = Projection::cublas;
      if (data == &graphs) options.recipe.pooling = Pooling::attention;
      options.recipe.batch_size = data == &graphs ? 4 : 9;
      if (data == &nodes) options.recipe.fanout = {4, 4};
      expect_stops(*data, options, [&](Index live) { return std::max(live + surplus, 1); });
    }
  }
}

TEST_P(LiveRows, ARunWithBudgetsTrainsAsOneWithoutAndResumes) {
  const Dataset data = skewed_graphs();
  TrainOptions options = options_for(data, 2);
  options.recipe.batch_size = 4;
  const TrainResult by_tiles = train(data, options);
  options.execution.projection = Projection::cublas;
  EXPECT_NEAR(train(data, options).runs[0].history.back().val_loss /
                  by_tiles.runs[0].history.back().val_loss,
              1, 1e-4);
  expect_resumes(data, options, 3);
}

TEST(RowBudgets, CublasComputesAtMostAFifthMoreThanIsLive) {
  for (const char* name : {"NCI1", "PROTEINS"}) {
    const std::string path = text("data/tu/", name, ".zip");
    REQUIRE_SHARED(path);
    const Dataset data = load_dataset(shared_path(path));
    const Job job(data, {.recipe = general_recipe(data), .execution = {Device::cpu}});
    Engine& engine = *job.engine;
    BatchBuilder sizing(engine, nullptr);
    job.batches->batch(sizing, {});
    const auto memory = engine.allocate<std::byte>(sizing.bytes());
    const auto workspace = engine.allocate<std::byte>(sizing.workspace_bytes());
    const RowBudgets budgets =
        find_row_budgets(engine, *job.batches, Purpose::train, memory.data(), workspace.data());

    RunState state{.seed = 7};
    BatchBuilder builder(engine, memory.data());
    const Extent rows = job.batches->batch(builder, {.state = &state}).input_rows;
    double live = 0, computed = 0, capacity = 0;
    for (; state.epoch < 5; ++state.epoch) {
      for (Index step = 0; step < job.batches->steps(Purpose::train); ++step) {
        state.move_to(step);
        for (const Operation& op : builder.operations()) engine.enqueue(op, workspace.data());
        live += rows.live();
        computed += std::max(rows.live(), budgets.at(rows.end));
        capacity += rows.capacity;
      }
    }
    RecordProperty(name, text(computed / live, " against a capacity of ", capacity / live));
    EXPECT_LE(computed / live, 1.2) << name;
    EXPECT_GT(capacity / live, 2) << name;
  }
}

}  // namespace
}  // namespace cugat::test
