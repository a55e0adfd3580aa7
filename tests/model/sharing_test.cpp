// Fused launches, overlapped validation and groups must each give what the plain way does.
#include <set>

#include "host/train/run_group.h"
#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class Sharing : public Stepped {
 protected:
  /// Between them these meet every fusion, with a row in one lane group, in tiles and in slices.
  std::vector<TrainOptions> models_of(const Dataset& data) const {
    std::vector<TrainOptions> models(7, {.seed = 3, .execution = {GetParam()}});
    models[0].execution.projection = Projection::sparse;
    models[1].recipe = {.hidden = {4, 4, 12}, .heads = {2, 20, 3, 2}, .residual = true};
    models[2].recipe = {.hidden = {136}, .heads = {1, 1}};
    for (std::size_t index = 3; index < models.size(); ++index) models[index] = options_for(data);
    models[3].recipe.blocks->label_inputs = true;
    models[4].recipe.blocks = {.depth = 1, .heads = 4, .width = 32};
    models[5].recipe.attention = Attention::dot;
    models[6].recipe.attention = Attention::gcn;
    return models;
  }

  static void expect_same(const cugat::Run& first, const cugat::Run& second) {
    EXPECT_TRUE(first.history == second.history) << "seed " << first.seed;
    EXPECT_EQ(first.best_epoch, second.best_epoch);
    EXPECT_EQ(first.test->loss, second.test->loss);
  }
  static void expect_same(const Snapshot& first, const Snapshot& second) {
    EXPECT_TRUE(first.history == second.history);
    EXPECT_EQ(first.state.dropout_seed, second.state.dropout_seed);
    EXPECT_EQ(first.state.train_loss, second.state.train_loss);
    for (const auto part : {&Snapshot::parameters, &Snapshot::best, &Snapshot::means}) {
      EXPECT_TRUE(same_bits(flatten(first.*part), flatten(second.*part)));
    }
  }

  static Snapshot alone(const Job& job, std::uint64_t seed, int epochs) {
    Session session(job);
    session.start(seed);
    session.enqueue_epochs(epochs);
    return session.snapshot();
  }
};

TEST_P(Sharing, ASequenceGivesTheGradientsOfItsOperationsRunSingly) {
  const Dataset data = with_weights(make_toy({.nodes = 300, .edges = 900, .outputs = 2}));
  const Dataset plain = make_toy({.nodes = 300, .edges = 900, .outputs = 2});
  for (int variant = 0; TrainOptions options : models_of(data)) {
    const std::shared_ptr<void> schedule = other_schedule(++variant);
    options.eager = true;
    const Job job(variant == 4 ? data : plain, options);
    Session session(job);
    Sequence pass = session.executor().epoch().front().operations;
    pass.pop_back();  // Adam.
    session.start(1);
    session.backend().enqueue(pass);
    const std::vector<float> fused = flatten(session.gradients());
    Session other(job);
    other.start(1);
    for (const Step& step : other.executor().epoch().front().operations)
      other.backend().enqueue(step.op, step.workspace);
    EXPECT_LT(relative_error(fused, flatten(other.gradients())), 1e-6) << variant;
  }
}

TEST(Chains, TheyStayInTheirWorkspaceAndTheThreadsChangeNoBit) {
  // The last slab and its last tile are short, and each layer has fewer rows than the one before.
  const Dataset data = make_toy({.nodes = 701, .edges = 900, .outputs = 2});
  TrainOptions general{.recipe = general_recipe(data), .execution = {Device::cpu}};
  general.recipe.edge_repeats = false;
  general.recipe.blocks = {.depth = 2, .heads = 4, .width = 16};
  for (TrainOptions options : {general, {.execution = {Device::cpu}}}) {
    const auto after_three_epochs = [&](int threads) {
      options.execution.threads = threads;
      const Job job(data, options);
      Session session(job);
      session.start(1);
      session.enqueue_epochs(3);
      return flatten(session.snapshot().parameters);
    };
    const std::vector<float> alone = after_three_epochs(1);
    for (const int threads : {2, 3, 8}) EXPECT_TRUE(same_bits(after_three_epochs(threads), alone));

    options.eager = true;
    const Job job(data, options);
    Session session(job);
    Sequence pass = session.executor().epoch().front().operations;
    const std::size_t bytes = session.backend().workspace_bytes(pass);
    const auto block = session.backend().upload(std::vector(2 * bytes, std::byte{0xFF}));
    for (Step& step : pass) step.workspace = block.data();
    session.start(1);
    session.backend().enqueue(pass);
    EXPECT_EQ(std::count(block.data() + bytes, block.data() + 2 * bytes, std::byte{0xFF}), bytes);
    Session singly(job);
    singly.start(1);
    for (const Step& step : singly.executor().epoch().front().operations)
      singly.backend().enqueue(step.op, step.workspace);
    EXPECT_TRUE(same_bits(flatten(session.gradients()), flatten(singly.gradients())));
  }
}

TEST_P(Sharing, EitherBranchMayRunFirstAndTheRunIsThatOfThePlainOrder) {
  const Dataset toy = make_toy({.outputs = 2});
  const Dataset batched = make_toy({.nodes = 42, .graphs = 7, .task = Task::multilabel});
  const std::vector<TrainOptions> models = models_of(toy);
  for (auto [data, options] :
       {std::pair{&toy, models[0]}, {&toy, models[3]}, {&batched, models[0]}}) {
    options.recipe.batch_size = data == &batched ? 2 : 0;
    options.recipe.learning_rate = 0.1F;
    options.recipe.patience = 2;
    options.recipe.epochs = 30;
    options.eager = true;
    const cugat::Run plain = train(*data, options).runs[0];
    const auto epochs = static_cast<int>(plain.history.size());
    ASSERT_LT(epochs, 30);
    const Job eager(*data, options);
    options.eager = false;
    const Job recorded(*data, options);
    for (const int variant : {1, 2}) {
      const std::shared_ptr<void> schedule = other_schedule(variant);
      expect_same(train(*data, options).runs[0], plain);
      for (const int count : {1, epochs + 2})
        expect_same(alone(recorded, 3, count), alone(eager, 3, count));
    }
    EXPECT_EQ(Session(recorded).executor().runs_ahead(), !on_cpu());
  }
}

TEST_P(Sharing, UnlikeModelsInAGroupGetTheirOwnBitsAndOneThatLeavesStaysPut) {
  const Dataset data = make_toy({.outputs = 2});
  RunGroup::Jobs jobs;
  std::vector<std::size_t> members;
  for (TrainOptions options : models_of(data)) {
    options.execution = {GetParam()};
    members.push_back(jobs.size());
    jobs.push_back(std::make_shared<Job>(data, options));
  }
  RunGroup group(jobs, 0);
  for (const std::size_t member : members) group.session(member).start(member);
  group.enqueue_steps(members, 1);
  group.enqueue_steps({1, 3, 5}, 2);
  group.enqueue_steps({5}, 2);
  const std::array epochs{1, 3, 1, 3, 1, 5, 1};
  for (const std::size_t member : members) {
    expect_same(group.session(member).snapshot(), alone(*jobs[member], member, epochs.at(member)));
  }
}

TEST_P(Sharing, ASplitRowIsMergedAlikeFusedSinglyAndInAGroup) {
  Dataset data = make_toy({.nodes = 2200});
  for (Index spoke = 1; spoke < data.nodes(); ++spoke) {
    data.edges.sources.insert(data.edges.sources.end(), {spoke, 0});
    data.edges.targets.insert(data.edges.targets.end(), {0, spoke});
  }
  const TrainOptions options{.recipe = {.hidden = {4}, .heads = {2, 1}},
                             .execution = {GetParam(), Projection::sparse},
                             .eager = true,
                             .all_rows = true};
  const auto job = std::make_shared<const Job>(data, options);
  RunGroup group({job, job}, 0);
  for (const std::size_t member : {0, 1}) group.session(member).start(member);
  group.enqueue_steps({0, 1}, 1);
  expect_same(group.session(1).snapshot(), alone(*job, 1, 1));

  Session singly(*job);
  singly.start(1);
  for (const Step& step : singly.executor().epoch().front().operations)
    singly.backend().enqueue(step.op, step.workspace);
  EXPECT_LT(relative_error(flatten(group.session(1).gradients()), flatten(singly.gradients())),
            1e-6);
}

TEST_P(Sharing, MoreRunsThanALaunchServesStopEachInItsOwnTime) {
  const Dataset data = make_toy({.nodes = 20, .edges = 20});
  TrainOptions options{
      .recipe = {.hidden = {4}, .heads = {1, 1}, .epochs = 6, .patience = 1, .learning_rate = 0.1F},
      .runs = kMaxModels + 2,
      .execution = {GetParam()}};
  const TrainResult together = train(data, options);
  ASSERT_EQ(together.runs.size(), kMaxModels + 2);
  options.runs = 1;
  std::set<std::size_t> lengths;
  for (const cugat::Run& run : together.runs) {
    options.seed = run.seed;
    expect_same(run, train(data, options).runs[0]);
    lengths.insert(run.history.size());
  }
  EXPECT_GT(lengths.size(), 1U);
}

CUGAT_ON_EACH_DEVICE(Sharing);

}  // namespace
}  // namespace cugat::test
