// The checkpoint published with the paper, against what the authors' TensorFlow graph computes.
#include "host/io/safetensors.h"
#include "host/model/values.h"
#include "host/train/session.h"
#include "tests/model/toy.h"
#include "tests/support/compare.h"
#include "tests/support/device_test.h"
#include "tests/support/files.h"

namespace cugat::test {
namespace {

class Authors : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    REQUIRE_SHARED("data/planetoid/ind.cora.x");
    REQUIRE_SHARED("reference/cora_official.safetensors");
    cora = load_dataset("cora");
    model = load_model(shared_path("reference/cora_official.safetensors"));
    expected =
        read_safetensors(shared_path("reference/cora_official_expected.safetensors")).tensors;
  }

  std::vector<Execution> executions() const {
    using enum Projection;
    return {{GetParam(), sparse, Kernels::fused},
            {GetParam(), sparse, Kernels::staged},
            {GetParam(), cublas, Kernels::fused},
            {GetParam(), cublas, Kernels::staged}};
  }

  TrainOptions without_dropout(const Execution& execution) const {
    return {
        .recipe = {.epochs = 20, .input_dropout = 0, .attention_dropout = 0, .feature_dropout = 0},
        .initial = model,
        .execution = execution};
  }

  Dataset cora;
  Model model;
  std::map<std::string, Tensor> expected;
};

TEST_P(Authors, Logits) {
  for (const Execution& execution : executions()) {
    const Prediction prediction = predict(model, cora, {execution});
    EXPECT_LT(relative_error(prediction.logits, expected.at("logits").values), 1e-5);
    EXPECT_DOUBLE_EQ(prediction.validation->metric, 0.818);
    EXPECT_DOUBLE_EQ(prediction.test->metric, 0.844);
    EXPECT_NEAR(prediction.train->loss, 0.773703, 1e-5);
    EXPECT_NEAR(prediction.test->loss, 1.096165, 1e-5);
  }
}

TEST_P(Authors, Gradients) {
  for (const Execution& execution : executions()) {
    TrainOptions options = without_dropout(execution);
    options.eager = true;
    const Job job(cora, options);
    Session session(job);
    session.start(0);
    session.enqueue_epochs(1);
    Tensors gradients = session.gradients();
    const Tensors parameters = tensors_of(model, job.network.tensors);
    ASSERT_EQ(gradients.size(), 12U);
    for (std::size_t index = 0; index < gradients.size(); ++index) {
      std::vector<float>& values = gradients[index];
      for (std::size_t at = 0; at < values.size(); ++at)
        values[at] += 5e-4F * parameters[index][at];
      const std::string name = "grad." + job.network.tensors.specs()[index].name;
      EXPECT_LT(relative_error(values, expected.at(name).values), 1e-5) << name;
    }
  }
}

TEST_P(Authors, TwentyAdamSteps) {
  for (const Execution& execution : {executions().front(), executions().back()}) {
    const std::vector<EpochRecord> history =
        train(cora, without_dropout(execution)).runs[0].history;
    ASSERT_EQ(history.size(), 20U);
    for (std::size_t step = 0; step < history.size(); ++step) {
      EXPECT_NEAR(history[step].train_loss / expected.at("adam.train_loss").values[step], 1, 1e-4);
      EXPECT_NEAR(history[step].val_loss / expected.at("adam.val_loss").values[step], 1, 1e-4);
    }
  }
}

TEST_P(Authors, TwoHops) {
  model.preprocessing.hops = 2;
  const Prediction prediction = predict(model, cora, {{GetParam()}, /*attention=*/true});
  EXPECT_EQ(prediction.graph.sources.size(), 99596U);
  EXPECT_LT(relative_error(prediction.logits, expected.at("logits_2hop").values), 1e-4);
  EXPECT_DOUBLE_EQ(prediction.test->metric, 0.803);
}

TEST_P(Authors, GlobalAttention) {
  model.preprocessing.hops = kAllHops;
  const Prediction prediction = predict(model, cora, {{GetParam()}});
  EXPECT_LT(relative_error(prediction.logits, expected.at("logits_global").values), 1e-4);
  EXPECT_DOUBLE_EQ(prediction.test->metric, 0.319);
}

TEST_P(Authors, TheLossReachesFewRows) {
  const Job job(cora, {.execution = {GetParam()}});
  BatchBuilder nothing(*job.engine, nullptr);
  const std::vector<LiveGraph> layers = job.batches->batch(nothing, {}).layers;
  EXPECT_EQ(layers[0].view.sources, 1664);
  EXPECT_EQ(layers[0].view.targets, 644);
  EXPECT_EQ(layers[1].view.targets, 140);
}

/// The paper has 83%. The emulated device is too slow for a whole run, so it only shows learning.
TEST_P(Authors, TrainingFromScratchPasses81PercentOr75WhenEmulated) {
  const int epochs = emulated() ? 40 : 100000;
  const auto run = train(cora, {.recipe = {.epochs = epochs}, .execution = {GetParam()}}).runs[0];
  EXPECT_GT(run.test->metric, emulated() ? 0.75 : 0.815);
}

CUGAT_ON_EACH_DEVICE(Authors);

}  // namespace
}  // namespace cugat::test
