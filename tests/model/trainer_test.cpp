#include <algorithm>
#include <cmath>

#include "host/train/session.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class Trainer : public DeviceTest {
 protected:
  TrainOptions options(int epochs = 12) const {
    return {.recipe = {.hidden = {4}, .heads = {2, 1}, .epochs = epochs, .learning_rate = 0.05F},
            .seed = 5,
            .execution = {GetParam()}};
  }

  static void expect_same(const TrainResult& first, const TrainResult& second) {
    EXPECT_TRUE(first.runs[0].history == second.runs[0].history);
    EXPECT_EQ(first.runs[0].best_epoch, second.runs[0].best_epoch);
    EXPECT_TRUE(same_bits(flatten(first.model), flatten(second.model)));
  }

  static Dataset prices() {
    Dataset data = make_toy({.nodes = 100, .edges = 0, .outputs = 1, .task = Task::regression});
    for (std::size_t node = 0; node < data.targets.size(); ++node) {
      data.targets[node] = 300000 + 50000 * data.features.values[node * data.features.columns];
    }
    return data;
  }

  const Dataset toy = make_toy();
  const TemporaryFolder folder;
};

TEST_P(Trainer, PollingEagernessAndThreadsChangeNoBit) {
  TrainOptions usual = options(60);
  usual.recipe.patience = 3;
  const TrainResult expected = train(toy, usual);
  EXPECT_LT(expected.runs[0].history.size(), 60U);
  TrainOptions other = usual;
  other.poll_interval = 1;
  other.execution.threads = 3;
  expect_same(train(toy, other), expected);
  other.eager = true;
  other.poll_interval = 1000;
  expect_same(train(toy, other), expected);
  ++other.seed;
  EXPECT_FALSE(train(toy, other).runs[0].history == expected.runs[0].history);
}

TEST_P(Trainer, EpochsAfterTheStopChangeNothing) {
  const Job job(toy, options(4));
  Session session(job);
  session.start(0);
  session.enqueue_epochs(4);
  const Snapshot stopped = session.snapshot();
  session.enqueue_epochs(3);
  const Snapshot later = session.snapshot();
  EXPECT_EQ(later.state.epoch, 4);
  EXPECT_TRUE(later.parameters == stopped.parameters && later.best == stopped.best);
  EXPECT_TRUE(later.means == stopped.means && later.history == stopped.history);
}

TEST_P(Trainer, StopsAndKeepsByBothCriteria) {
  TrainOptions patient = options(200);
  patient.recipe.patience = 5;
  const TrainResult result = train(toy, patient);
  const std::vector<EpochRecord>& history = result.runs[0].history;
  float best_loss = INFINITY, best_metric = 0;
  int kept = 0, waited = 0, epoch = 0;
  for (const EpochRecord& record : history) {
    ASSERT_LT(waited, 5);
    ++epoch;
    if (record.val_loss <= best_loss && record.val_metric >= best_metric) kept = epoch;
    waited = record.val_loss <= best_loss || record.val_metric >= best_metric ? 0 : waited + 1;
    best_loss = std::min(best_loss, record.val_loss);
    best_metric = std::max(best_metric, record.val_metric);
  }
  EXPECT_EQ(waited, 5);
  ASSERT_EQ(result.runs[0].best_epoch, kept);
  const Prediction prediction = predict(result.model, toy, {patient.execution});
  EXPECT_NEAR(prediction.validation->loss, history[kept - 1].val_loss, 1e-5);
  EXPECT_NEAR(prediction.test->loss, result.runs[0].test->loss, 1e-5);
}

TEST_P(Trainer, ConcurrentRunsGiveWhatEachGivesAlone) {
  TrainOptions many = options(3);
  many.runs = 19;  // More than there are streams or threads, so sessions are reused.
  many.execution.threads = 3;
  const TrainResult together = train(toy, many);
  ASSERT_EQ(together.runs.size(), 19U);
  for (const std::size_t index : {std::size_t{0}, std::size_t{18}, together.best_run}) {
    TrainOptions one = options(3);
    one.seed += index;
    const TrainResult alone = train(toy, one);
    EXPECT_EQ(together.runs[index].seed, one.seed);
    EXPECT_TRUE(together.runs[index].history == alone.runs[0].history);
    EXPECT_EQ(together.model.tensors == alone.model.tensors, index == together.best_run);
  }
}

TEST_P(Trainer, AnInterruptedRunResumesBitForBit) {
  for (const Dataset& data : {toy, prices()}) {
    TrainOptions first = options();
    first.recipe.preprocessing.normalization = Normalization::standard;
    const TrainResult whole = train(data, first);
    first.checkpoint = folder / "run.safetensors";
    first.poll_interval = 1;
    first.on_progress = [](const Progress& progress) { return progress.epoch < 5; };
    const TrainResult cut = train(data, first);
    EXPECT_TRUE(cut.interrupted);
    EXPECT_EQ(cut.runs[0].history.size(), 5U);
    EXPECT_TRUE(load_model(first.checkpoint).tensors == cut.model.tensors);
    EXPECT_ERROR(train(data, first), "would replace a run that stopped unfinished after 5 epochs");
    // It goes on in the same file, which the next round may then replace.
    TrainOptions again = resume_options(first.checkpoint);
    again.checkpoint = first.checkpoint;
    const TrainResult resumed = train(data, again);
    EXPECT_FALSE(resumed.interrupted);
    expect_same(resumed, whole);
  }
}

TEST_P(Trainer, ACheckpointThatCannotBeWrittenCostsNoModel) {
  TrainOptions doomed = options(3);
  const TrainResult expected = train(toy, doomed);
  std::filesystem::create_directory(folder / "gone");
  doomed.checkpoint = folder / "gone/run";
  doomed.on_start = [&](const DeviceInfo&) { std::filesystem::remove(folder / "gone"); };
  const TrainResult result = train(toy, doomed);
  expect_same(result, expected);
  EXPECT_THAT(result.checkpoint_error, testing::HasSubstr("gone/run"));
}

TEST_P(Trainer, ResumingNamesWhatDiffers) {
  TrainOptions first = options(2);
  first.checkpoint = folder / "run.safetensors";
  save_model(train(toy, first).model, folder / "model.safetensors");
  TrainOptions again = resume_options(first.checkpoint);
  EXPECT_ERROR(train(make_toy({.edges = 51}), again), "other data");
  again.recipe.learning_rate = 0.5F;
  EXPECT_ERROR(train(toy, again), "lr 0.05, so it cannot resume with 0.5");
  EXPECT_ERROR(resume_options(folder / "model.safetensors"), "not a checkpoint");
}

TEST_P(Trainer, ReachesTargetsFarFromZero) {
  TrainOptions plain = options(150);
  plain.recipe.input_dropout = plain.recipe.attention_dropout = plain.recipe.feature_dropout = 0;
  plain.recipe.preprocessing.normalization = Normalization::standard;
  const TrainResult result = train(prices(), plain);
  const Metrics trained = *result.runs[0].test;
  EXPECT_GT(trained.metric, 0.95);
  const Metrics predicted = *predict(result.model, prices(), {plain.execution}).test;
  EXPECT_NEAR(*predicted.rmse / *trained.rmse, 1, 1e-3);
}

TEST_P(Trainer, FoldingTheTargetsScaleKeepsTheAttention) {
  Dataset data = make_toy({.outputs = 2, .task = Task::regression});
  for (float& target : data.targets) target = 1000 * target + 500;
  const TrainResult result = train(data, options(5));
  const Prediction prediction = predict(result.model, data, {options().execution});
  const EpochRecord kept = result.runs[0].history[result.runs[0].best_epoch - 1];
  EXPECT_NEAR(prediction.validation->loss / kept.val_loss, 1, 1e-5);
}

TEST_P(Trainer, TrainsWithoutValidationOrTestNodes) {
  Dataset data = toy;
  std::ranges::fill(data.split, Split::train);
  const TrainResult result = train(data, options(2));
  EXPECT_FALSE(result.runs[0].test);
  EXPECT_THAT(result.notes, testing::Contains(testing::HasSubstr("no validation nodes")));
  std::ranges::fill(data.split, Split::test);
  EXPECT_ERROR(train(data, options()), "no training nodes");
}

TEST_P(Trainer, NoEpochsGiveTheGlorotStart) {
  const TrainResult result = train(make_toy({.features = 500}), options(0));
  const auto [least, most] = std::ranges::minmax(result.model.tensors.at("layers.0.lin.weight"));
  EXPECT_NEAR(most / std::sqrt(6.0 / (500 + 4)), 0.995, 0.005);
  EXPECT_NEAR(least / most, -1, 0.01);
  EXPECT_THAT(result.model.tensors.at("layers.0.bias"), testing::Each(0.0F));
  EXPECT_EQ(result.runs[0].best_epoch, 0);
}

TEST_P(Trainer, ALossThatIsNotFiniteIsAnError) {
  TrainOptions wild = options();
  wild.recipe.learning_rate = 1e30F;
  wild.runs = 3;
  EXPECT_ERROR(train(toy, wild), "NaN or infinite in epoch");
}

TEST_P(Trainer, RefusesExpansionsThatCannotFit) {
  Dataset star = make_toy({.nodes = emulated() ? 60'000 : 300'000, .edges = 0, .features = 1});
  for (Index node = 0; node < star.nodes(); ++node) star.edges.sources.push_back(node);
  star.edges.targets.assign(star.nodes(), 0);
  TrainOptions far = options();
  far.recipe.preprocessing.hops = 2;
  EXPECT_ERROR(train(star, far), "2-hop neighbourhood");
  far.recipe.preprocessing.hops = kAllHops;
  EXPECT_ERROR(train(star, far), "global attention");
}

TEST_P(Trainer, RefusesBadOptions) {
  const auto with = [&](const Recipe& recipe) { train(toy, {.recipe = recipe}); };
  EXPECT_ERROR(with({.hidden = {8, 8}}), "needs 3 numbers of heads, not 2");
  EXPECT_ERROR(with({.hidden = {0}}), "--hidden needs whole numbers from 1");
  EXPECT_ERROR(with({.hidden = {1 << 30}}), "heads x width");
  EXPECT_ERROR(with({.preprocessing = {.hops = 0}}), "hops");
  EXPECT_ERROR(with({.patience = 0}), "patience");
  EXPECT_ERROR(with({.learning_rate = NAN}), "--lr needs a finite number");
  EXPECT_ERROR(with({.input_dropout = 1}), "--input-dropout needs a number from 0 to below 1");
}

CUGAT_ON_EACH_DEVICE(Trainer);

}  // namespace
}  // namespace cugat::test
