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
    return {put<RunState>({{.seed = 7}}), nans(std::size_t{3} * epochs), epochs, patience};
  }
  RunState state(const Schedule& of) const { return engine().download(of.state, 1).front(); }

  /// Training on the first `nodes` of `rows` rows, or validation on rows counted from the end.
  Loss loss(Task task, Index nodes, Index rows, Index heads, bool training) {
    std::mt19937 random(nodes);
    std::vector<Index> labels(nodes);
    std::vector<Index> scored(nodes);
    std::vector<float> targets(static_cast<std::size_t>(nodes) * kOutputs);
    for (Index node = 0; node < nodes; ++node) scored[node] = rows - 1 - node;
    for (Index& label : labels) label = static_cast<Index>(random() % kOutputs);
    for (float& target : targets) {
      target = static_cast<float>(random() % (task == Task::regression ? 5 : 2));
    }
    const std::size_t size = static_cast<std::size_t>(rows) * heads * kWidth;
    return {.task = task,
            .nodes = nodes,
            .outputs = kOutputs,
            .heads = heads,
            .width = kWidth,
            .head_logits = normal(size),
            .rows = training ? nullptr : put(scored),
            .labels = put(labels),
            .targets = put(targets),
            .target_variance = 2,
            .gradient = training ? nans(size) : nullptr,
            .gradient_rows = rows,
            .schedule = schedule()};
  }

  LossReference reference_loss(const Loss& op) const {
    const Numbers each = get(op.head_logits);
    const Numbers targets = get(op.targets);
    const std::vector<Index> labels = engine().download(op.labels, op.nodes);
    const double terms = op.nodes * (op.task == Task::classes ? 1.0 : kOutputs);
    LossReference result{.gradient = Numbers(each.size())};
    std::array<std::array<double, 2>, 2> outcomes{};  // By truth and prediction.
    for (Index node = 0; node < op.nodes; ++node) {
      const Index row = op.rows != nullptr ? op.gradient_rows - 1 - node : node;
      const auto at = [&](Index head, Index k) { return (row * op.heads + head) * kWidth + k; };
      Numbers logits(kOutputs);
      double sum = 0;
      for (Index k = 0; k < kOutputs; ++k) {
        for (Index head = 0; head < op.heads; ++head) logits[k] += each[at(head, k)] / op.heads;
        sum += std::exp(logits[k]);
      }
      if (std::ranges::max(logits) == logits[labels[node]]) result.metric += 1 / terms;
      for (Index k = 0; k < kOutputs; ++k) {
        const double x = logits[k];
        const double y =
            op.task == Task::classes ? k == labels[node] : targets[node * kOutputs + k];
        const double p = std::exp(x) / (op.task == Task::classes ? sum : 1 + std::exp(x));
        double term = -y * std::log(p);
        if (op.task == Task::multilabel) term -= (1 - y) * std::log(1 - p);
        if (op.task == Task::regression) term = (x - y) * (x - y);
        result.loss += term / terms;
        ++outcomes[y == 1][x > 0];
        for (Index head = 0; head < op.heads; ++head) {
          result.gradient[at(head, k)] =
              (op.task == Task::regression ? 2 * (x - y) : p - y) / terms / op.heads;
        }
      }
    }
    if (op.task == Task::regression) result.metric = 1 - result.loss / op.target_variance;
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
    for (const auto& [nodes, rows, heads] :
         {std::array{3, 3, 1}, {700, 1000, 3}, {task == Task::classes ? 140000 : 9, 140001, 1}}) {
      SCOPED_TRACE(text("task ", static_cast<int>(task), ", ", nodes, " nodes"));
      const Loss training = loss(task, nodes, rows, heads, true);
      LossReference expected = reference_loss(training);
      run(training);
      EXPECT_NEAR(state(training.schedule).train_loss, expected.loss, 1e-6 * expected.loss);
      expect_array(training.gradient, expected.gradient, "gradient");

      const Loss validation = loss(task, nodes, rows, heads, false);
      expected = reference_loss(validation);
      run(validation);
      const Numbers history = get(validation.schedule.history);
      EXPECT_NEAR(history[1], expected.loss, 1e-6 * expected.loss);
      EXPECT_NEAR(history[2], expected.metric, 1e-6);
      EXPECT_EQ(state(validation.schedule).epoch, 1);
    }
  }
}

TEST_P(TrainingOps, LossGradientsMatchFiniteDifferences) {
  for (const Task task : kTasks) {
    const Loss op = loss(task, 2, 3, 1, true);
    run(op);
    const Numbers gradient = get(op.gradient);
    const Numbers differences = finite_differences(const_cast<float*>(op.head_logits), [&] {
      run(op);
      return state(op.schedule).train_loss;
    });
    EXPECT_LE(relative_error(gradient, differences), 2e-4) << static_cast<int>(task);
  }
}

TEST_P(TrainingOps, VastLogitsGiveAFiniteLoss) {
  for (const Task task : {Task::classes, Task::multilabel}) {
    Loss op = loss(task, 1, 1, 1, true);
    op.head_logits = put<float>({5000, -5000, -5000, -5000, -5000, 0, 0, 0});
    op.labels = put<Index>({1});
    op.targets = put<float>({0, 1, 0, 0, 0});
    run(op);
    const double share = task == Task::classes ? 1 : 1.0 / kOutputs;
    EXPECT_FLOAT_EQ(state(op.schedule).train_loss, 10000 * share);
    expect_array(op.gradient, {share, -share, 0, 0, 0, 0, 0, 0}, "gradient");
  }
}

TEST_P(TrainingOps, NoNodesGiveZerosAndTheEpochStillEnds) {
  for (const Task task : kTasks) {
    Loss op = loss(task, 0, 4, 2, true);
    run(op);
    expect_array(op.gradient, Numbers(std::size_t{4} * 2 * kWidth), "gradient");
    op.gradient = nullptr;
    run(op);
    const Numbers history = get(op.schedule.history);
    EXPECT_EQ(Numbers(history.begin(), history.begin() + 3), Numbers(3));
    EXPECT_EQ(state(op.schedule).best_epoch, 1);
    EXPECT_EQ(state(op.schedule).diverged, 0);
  }
}

TEST_P(TrainingOps, LossRepeatsBitForBit) {
  const Loss op = loss(Task::multilabel, 5000, 5000, 2, true);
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
      parameters[i] -= rate * means[i] / (std::sqrt(squares[i]) + 1e-8);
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
  Loss validation = loss(Task::classes, 2, 2, 1, false);
  validation.outputs = 2;
  validation.labels = put<Index>({0, 0});
  validation.schedule = step.schedule;
  // Two nodes, each right by its margin if that is positive.
  const auto epoch = [&](float first, float second) {
    validation.head_logits = put<float>({first, 0, 0, 0, 0, 0, 0, 0, second, 0, 0, 0, 0, 0, 0, 0});
    run(step);
    run(validation);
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
  Loss op = loss(Task::classes, 1, 1, 1, false);
  op.head_logits = nans(kWidth);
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
    Loss training = loss(Task::classes, kRows, kRows, 1, true);
    float* const logits = nans(std::size_t{kRows} * kWidth);
    float* const gradients = nans(kWeights);
    training.head_logits = logits;
    Loss validation = training;
    validation.gradient = nullptr;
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
        validation};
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
    return get(run.history);
  };
  const Numbers history = train(true);
  EXPECT_TRUE(same_bits(train(false), history));
  EXPECT_NE(history[3], history[6]);
}

}  // namespace
}  // namespace cugat::test
