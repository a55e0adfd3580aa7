// The losses, Adam, the early-stop rule, and the recording of an epoch.
#include <algorithm>
#include <array>

#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

constexpr Task kTasks[] = {Task::classes, Task::multilabel, Task::regression};
constexpr Index kOutputs = 5;
constexpr Index kWidth = 8;

struct LossReference {
  double loss = 0;
  double metric = 0;
  Numbers gradient;
};

class TrainingOps : public EngineTest {
 protected:
  Schedule schedule(std::int32_t epochs = 9, std::int32_t patience = 9) {
    return {put<RunState>({{.seed = 7}}), put(std::vector<EpochRecord>(epochs, {NAN, NAN, NAN})),
            epochs, patience};
  }
  EpochRecord first_record(const Schedule& of) const {
    return engine().download(of.history, 1).front();
  }
  RunState state(const Schedule& of) const { return engine().download(of.state, 1).front(); }

  /// The first `nodes` of `rows` rows, or if `from_end` the last, backwards. One target in eleven
  /// is missing.
  Scored scored(Task task, Index nodes, Index rows, bool from_end = false) {
    std::mt19937 random(nodes);
    std::vector<Index> labels(nodes);
    std::vector<Index> last(nodes);
    std::vector<float> targets(static_cast<std::size_t>(nodes) * kOutputs);
    for (Index node = 0; node < nodes; ++node) last[node] = rows - 1 - node;
    for (Index& label : labels) label = static_cast<Index>(random() % kOutputs);
    double terms = task == Task::classes ? nodes : 0;
    for (std::size_t at = 0; at < targets.size(); ++at) {
      targets[at] =
          at % 11 == 10 ? NAN : static_cast<float>(random() % (task == Task::regression ? 5 : 2));
      terms += task != Task::classes && at % 11 != 10 ? 1 : 0;
    }
    return {.task = task,
            .nodes = nodes,
            .outputs = kOutputs,
            .width = kWidth,
            .logits = normal(static_cast<std::size_t>(rows) * kWidth),
            .rows = from_end ? put(last) : nullptr,
            .labels = put(labels),
            .targets = put(targets),
            .terms = terms};
  }

  Loss loss(Task task, Index nodes, Index rows) {
    return {.scored = scored(task, nodes, rows),
            .gradient = nans(static_cast<std::size_t>(rows) * kWidth),
            .gradient_rows = rows,
            .schedule = schedule()};
  }

  /// A regression's targets count as having a variance of 2.
  Validate validation(const Scored& of) {
    return {of, put(std::vector<double>(kOutputs, 0.5 / of.terms)), of.nodes > 0 ? 1.0 : 0.0,
            schedule()};
  }

  LossReference reference_loss(const Scored& op, const Numbers& weights = {},
                               const Dropout& shown = {}) const {
    const Numbers all = get(op.logits);
    const Numbers targets = get(op.targets);
    const std::vector<Index> labels = engine().download(op.labels, op.nodes);
    LossReference result{.gradient = Numbers(all.size())};
    std::array<std::array<double, 2>, 2> outcomes{};  // By truth and prediction.
    for (Index node = 0; node < op.nodes; ++node) {
      if (shown.rate > 0 && mask_of(shown).factor(node, 0) != 0) continue;
      const std::size_t first =
          op.rows != nullptr ? all.size() - (node + 1UL) * kWidth : node * std::size_t{kWidth};
      const std::span logits(&all[first], kOutputs);
      double sum = 0;
      for (const double logit : logits) sum += std::exp(logit);
      if (std::ranges::max(logits) == logits[labels[node]]) result.metric += 1 / op.terms;
      for (Index k = 0; k < kOutputs; ++k) {
        const double x = logits[k];
        const double y =
            op.task == Task::classes ? k == labels[node] : targets[node * kOutputs + k];
        if (std::isnan(y)) continue;
        const double p = std::exp(x) / (op.task == Task::classes ? sum : 1 + std::exp(x));
        double term = -y * std::log(p);
        if (op.task == Task::multilabel) term -= (1 - y) * std::log(1 - p);
        if (op.task == Task::regression) term = (x - y) * (x - y);
        const double weight = weights.empty()            ? 1
                              : op.task == Task::classes ? weights[labels[node]]
                              : y == 1                   ? weights[k]
                                                         : 1;
        result.loss += weight * term / op.terms;
        ++outcomes[y == 1][x > 0];
        result.gradient[first + k] =
            weight * (op.task == Task::regression ? 2 * (x - y) : p - y) / op.terms;
      }
    }
    if (op.task == Task::regression) result.metric = 1 - result.loss / 2;
    if (op.task == Task::multilabel) {
      result.metric = 2 * outcomes[1][1] / (2 * outcomes[1][1] + outcomes[0][1] + outcomes[1][0]);
    }
    return result;
  }

  Adam adam(std::int64_t size, std::int64_t decayed) {
    return {size,        decayed, normal(size), normal(size), zeros(size),
            zeros(size), 0.01F,   0.1F,         schedule()};
  }
};
CUGAT_ON_EACH_DEVICE(TrainingOps);

TEST_P(TrainingOps, LossesMetricsAndGradients) {
  for (const Task task : kTasks) {
    // One block, a few, and more nodes than the most blocks have threads.
    for (const auto& [nodes, rows] :
         {std::array{3, 3}, {700, 1000}, {task == Task::classes ? 140000 : 9, 140001}}) {
      SCOPED_TRACE(text("task ", static_cast<int>(task), ", ", nodes, " nodes"));
      const Loss training = loss(task, nodes, rows);
      LossReference expected = reference_loss(training.scored);
      run(training);
      EXPECT_NEAR(state(training.schedule).train_loss, expected.loss, 1e-6 * expected.loss);
      expect_array(training.gradient, expected.gradient, "gradient");

      const Validate validate = validation(scored(task, nodes, rows, true));
      expected = reference_loss(validate.scored);
      run(validate);
      EXPECT_NEAR(first_record(validate.schedule).val_loss, expected.loss, 1e-6 * expected.loss);
      EXPECT_NEAR(first_record(validate.schedule).val_metric, expected.metric, 1e-6);
      EXPECT_EQ(state(validate.schedule).epoch, 1);
    }
  }
}

TEST_P(TrainingOps, ClassWeightsAndShownLabels) {
  for (const Task task : {Task::classes, Task::multilabel}) {
    Loss op = loss(task, 300, 310);
    op.class_weights = put<float>({0.5F, 1, 2, 4, 8});
    op.shown = dropout(0.5F);
    const LossReference expected = reference_loss(op.scored, get(op.class_weights), op.shown);
    run(op);
    EXPECT_NEAR(state(op.schedule).train_loss, expected.loss, 1e-6 * expected.loss);
    expect_array(op.gradient, expected.gradient, "gradient");
  }
}

TEST_P(TrainingOps, RocAucCountsEveryPairAndHalfOfEachTie) {
  for (const Index nodes : {2, 77, 1000, 6000}) {
    std::mt19937 random(nodes);
    std::vector<Index> labels(nodes);
    std::vector<float> logits(static_cast<std::size_t>(nodes) * kWidth);
    std::array<Numbers, 2> scores;
    for (Index node = 0; node < nodes; ++node) {
      labels[node] = node % 3 == 1 ? 1 : 0;
      float* row = &logits[(nodes - 1UL - node) * kWidth];
      row[0] = static_cast<float>(random() % 40);
      row[1] = static_cast<float>(random() % 40 + 5UL * labels[node]);
      scores[labels[node]].push_back(row[1] - row[0]);
    }
    double wins = 0;
    for (const double positive : scores[1]) {
      for (const double negative : scores[0])
        wins += positive > negative ? 1 : positive == negative ? 0.5 : 0;
    }
    RocAuc op{scored(Task::classes, nodes, nodes, true), static_cast<Index>(scores[0].size()),
              nans(1)};
    op.scored.logits = put(logits);
    op.scored.labels = put(labels);
    run(op);
    EXPECT_EQ(get(op.result)[0],
              static_cast<float>(wins / static_cast<double>(scores[0].size() * scores[1].size())));
  }
}

TEST_P(TrainingOps, LossGradientsMatchFiniteDifferences) {
  for (const Task task : kTasks) {
    const Loss op = loss(task, 2, 3);
    run(op);
    const Numbers gradient = get(op.gradient);
    const Numbers differences = finite_differences(const_cast<float*>(op.scored.logits), [&] {
      run(op);
      return state(op.schedule).train_loss;
    });
    EXPECT_LE(relative_error(gradient, differences), 2e-4) << static_cast<int>(task);
  }
}

TEST_P(TrainingOps, VastLogitsGiveAFiniteLoss) {
  for (const Task task : {Task::classes, Task::multilabel}) {
    Loss op = loss(task, 1, 1);
    op.scored.logits = put<float>({5000, -5000, -5000, -5000, -5000, 0, 0, 0});
    op.scored.labels = put<Index>({1});
    op.scored.targets = put<float>({0, 1, 0, 0, 0});
    run(op);
    const double share = task == Task::classes ? 1 : 1.0 / kOutputs;
    EXPECT_FLOAT_EQ(state(op.schedule).train_loss, 10000 * share);
    expect_array(op.gradient, {share, -share, 0, 0, 0, 0, 0, 0}, "gradient");
  }
}

TEST_P(TrainingOps, NoNodesGiveZerosAndTheEpochStillEnds) {
  for (const Task task : kTasks) {
    const Loss op = loss(task, 0, 4);
    run(op);
    expect_array(op.gradient, Numbers(std::size_t{4} * kWidth), "gradient");
    Validate validate = validation(op.scored);
    validate.schedule = op.schedule;
    run(validate);
    EXPECT_EQ(first_record(op.schedule), EpochRecord{});
    EXPECT_EQ(state(op.schedule).best_epoch, 1);
    EXPECT_EQ(state(op.schedule).diverged, 0);
  }
}

TEST_P(TrainingOps, LossRepeatsBitForBit) {
  const Loss op = loss(Task::multilabel, 5000, 5000);
  expect_repeatable([&] {
    run(op);
    return Numbers{state(op.schedule).train_loss};
  });
}

TEST_P(TrainingOps, AdamFollowsTensorFlowsForm) {
  constexpr Index kSize = 20000;
  constexpr Index kDecayed = 9004;
  Adam op = adam(kSize, kDecayed);
  op.schedule.epochs = 5000;
  op.schedule.batches = 2;
  op.weight_decay = 0.5F;
  const Numbers start = get(op.parameters);
  Numbers parameters = start;
  Numbers means(kSize);
  Numbers squares(kSize);
  for (const int step : {1, 2, 3, 4, 9001}) {
    const RunState before{.epoch = (step - 1) / 2};
    engine().copy_to_device(op.schedule.state, &before, sizeof before);
    op.batch = (step - 1) % 2;
    op.gradients = normal(kSize);
    run(op);
    const Numbers gradients = get(op.gradients);
    const double rate = 0.01 * std::sqrt(1 - std::pow(0.999, step)) / (1 - std::pow(0.9, step));
    for (Index i = 0; i < kSize; ++i) {
      const double gradient = gradients[i] + (i < kDecayed ? 0.1 * parameters[i] : 0);
      means[i] = 0.9 * means[i] + 0.1 * gradient;
      squares[i] = 0.999 * squares[i] + 0.001 * gradient * gradient;
      parameters[i] -=
          0.01 * 0.5 * parameters[i] + rate * means[i] / (std::sqrt(squares[i]) + 1e-8);
    }
  }
  expect_array(op.means, means, "means");
  expect_array(op.squares, squares, "squares");
  Numbers moved = get(op.parameters);
  for (Index i = 0; i < kSize; ++i) {
    moved[i] -= start[i];
    parameters[i] -= start[i];
  }
  EXPECT_LE(relative_error(moved, parameters), 1e-5);
}

TEST_P(TrainingOps, EitherCriterionRenewsPatienceAndBothKeepTheParameters) {
  Adam step = adam(8, 8);
  step.schedule.patience = 2;
  const KeepBest keep{8, step.parameters, nans(8), step.schedule.state};
  Validate validate = validation(scored(Task::classes, 2, 2));
  validate.scored.outputs = 2;
  validate.scored.labels = put<Index>({0, 0});
  validate.schedule = step.schedule;
  // Two nodes, each right by its margin if that is positive.
  const auto epoch = [&](float first, float second) {
    validate.scored.logits = put<float>({first, 0, 0, 0, 0, 0, 0, 0, second, 0, 0, 0, 0, 0, 0, 0});
    run(step);
    run(validate);
    run(keep);
    const RunState now = state(step.schedule);
    return std::array{now.epoch, now.best_epoch, now.waited};
  };
  EXPECT_EQ(epoch(-3, 1), (std::array{1, 1, 0}));
  EXPECT_EQ(epoch(-3, -3), (std::array{2, 1, 1}));        // Neither is at its best.
  EXPECT_EQ(epoch(-0.1F, -0.1F), (std::array{3, 1, 0}));  // The loss alone.
  EXPECT_EQ(epoch(-9, 1), (std::array{4, 1, 0}));         // The accuracy alone, by a tie.
  EXPECT_EQ(epoch(1, 1), (std::array{5, 5, 0}));
  const Numbers best = get(step.parameters);
  EXPECT_EQ(epoch(-1, 1), (std::array{6, 5, 1}));
  EXPECT_EQ(epoch(-1, 1), (std::array{7, 5, 2}));
  const Numbers last = get(step.parameters);
  EXPECT_EQ(epoch(9, 9), (std::array{7, 5, 2}));  // Stopped.
  EXPECT_TRUE(same_bits(get(step.parameters), last));
  EXPECT_TRUE(same_bits(get(keep.best), best));
  EXPECT_NE(last, best);
}

TEST_P(TrainingOps, ALossThatIsNotFiniteStopsTheRun) {
  Validate op = validation(scored(Task::classes, 1, 1));
  op.scored.logits = nans(kWidth);
  run(op);
  run(op);
  EXPECT_EQ(state(op.schedule).diverged, 1);
  EXPECT_EQ(state(op.schedule).epoch, 1);
  EXPECT_EQ(state(op.schedule).best_epoch, 0);
}

// Logistic regression with dropout, which takes cuBLAS, a sum over blocks and a changing seed.
TEST_P(TrainingOps, ARecordedEpochGivesTheEagerBits) {
  constexpr Index kRows = 600;
  constexpr Index kWeights = kWidth * kWidth;
  const float* const input = normal(std::size_t{kRows} * kWidth);
  const auto train = [&](bool eager) {
    use({.projection = Projection::cublas});
    Loss training = loss(Task::classes, kRows, kRows);
    float* const logits = nans(std::size_t{kRows} * kWidth);
    float* const gradients = nans(kWeights);
    training.scored.logits = logits;
    const Validate validate{.scored = training.scored, .schedule = training.schedule};
    const Schedule& run = training.schedule;
    const Epilogue drop{.activated = nans(std::size_t{kRows} * kWidth),
                        .dropout = {0.5F, &run.state->dropout_seed}};
    const Adam step{
        kWeights, 0, zeros(kWeights), gradients, zeros(kWeights), zeros(kWeights), 0.1F, 0, run};
    const std::vector<Operation> ops{
        Activate{kRows, kWidth, input, drop},
        Multiply{kRows, kWidth, kWidth, drop.activated, step.parameters, logits},
        training,
        Multiply{kWidth, kWidth, kRows, drop.activated, training.gradient, gradients, true},
        step,
        validate};
    std::size_t bytes = 0;
    for (const Operation& op : ops) bytes = std::max(bytes, engine().workspace_bytes(op));
    std::byte* const workspace = scratch(bytes);
    const auto replay = engine().record(
        [&] {
          for (const Operation& op : ops) engine().enqueue(op, workspace);
        },
        eager);
    for (int epoch = 0; epoch < run.epochs + 2; ++epoch) replay();
    EXPECT_EQ(state(run).epoch, run.epochs);
    return engine().download(run.history, run.epochs);
  };
  const std::vector<EpochRecord> history = train(true);
  EXPECT_EQ(train(false), history);
  EXPECT_NE(history[1].train_loss, history[2].train_loss);
}

}  // namespace
}  // namespace cugat::test
