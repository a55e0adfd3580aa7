// Training with attention's rows in bf16.
#include <gmock/gmock.h>

#include <regex>
#include <span>

#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class Bf16 : public Stepped {
 protected:
  static constexpr double kTolerance = 3e-2;  // What cugat-bench allows one layer in bf16.

  /// Compares each tensor's gradient. A unit or a score that rounding took across the kink of a
  /// ReLU would hide any fault, so the biases hold each well to one side of it.
  static void expect_near_fp32(const Dataset& data, TrainOptions options) {
    const Job job(data, options);
    const std::vector<TensorSpec>& specs = job.network.tensors.specs();
    Tensors tensors = job.first_tensors(options.seed);
    const std::regex before_kink(R"((encoder|blocks\.\d)\.bias|.*att_src_bias)");
    for (std::size_t index = 0; index < specs.size(); ++index) {
      if (!std::regex_match(specs[index].name, before_kink)) continue;
      for (int unit = 0; float& bias : tensors[index]) bias = unit++ % 3 == 0 ? -8.0F : 8.0F;
    }
    options.initial = job.model_with(tensors);
    const StepResult exact = first_step(data, options);
    options.execution.precision = Precision::bf16;
    const StepResult rounded = first_step(data, options);

    EXPECT_NEAR(rounded.loss / exact.loss, 1, kTolerance);
    EXPECT_FALSE(same_bits(rounded.gradients, exact.gradients));
    // Some, such as that of a target's score, are differences of nearly equal terms.
    const double least_norm = 0.02 * std::ranges::max(exact.gradients);
    for (std::size_t first = 0; const TensorSpec& spec : specs) {
      const auto of = [&](const StepResult& step) {
        return std::span(step.gradients).subspan(first, spec.size());
      };
      // Away from the kink a score's bias shifts a whole softmax, so it has no gradient to compare.
      if (!spec.name.ends_with("_bias")) {
        EXPECT_LT(relative_error(of(rounded), of(exact), least_norm), kTolerance) << spec.name;
      }
      first += spec.size();
    }
  }

  const Dataset toy = make_toy({.nodes = 200, .edges = 900});
};

TEST_P(Bf16, EveryAttentionHasNearlyTheGradientsOfFp32) {
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = options_for(toy);
    options.recipe.attention = attention;
    options.recipe.feature_dropout = options.recipe.attention_dropout = 0.2F;
    expect_near_fp32(attention == Attention::constant ? toy : with_weights(toy), options);
  }
}

TEST_P(Bf16, SoDoThePapersLayersAndSampledSteps) {
  for (const Kernels kernels : {Kernels::fused, Kernels::staged}) {
    expect_near_fp32(toy, {.recipe = {.hidden = {5, 5},
                                      .heads = {3, 2, 2},
                                      .residual = true,
                                      .preprocessing = {.normalization = Normalization::standard},
                                      .input_dropout = 0.2F,
                                      .attention_dropout = 0.2F,
                                      .feature_dropout = 0.2F},
                           .execution = {.device = GetParam(), .kernels = kernels}});
  }
  TrainOptions sampled = options_for(toy);
  sampled.recipe.fanout = {3, 3};
  expect_near_fp32(toy, sampled);
}

TEST_P(Bf16, ARunResumesAndIsTestedAsPredictWould) {
  const Dataset data = make_toy();
  TrainOptions options = options_for(data);
  options.execution.precision = Precision::bf16;
  expect_resumes(data, options, 1);
  const TrainResult result = train(data, options);
  EXPECT_NEAR(result.runs[0].test->loss, predict(result.model, data, {{GetParam()}}).test->loss,
              1e-5);

  TrainOptions changed = resume_options(folder / "run");
  changed.execution.precision = Precision::fp32;
  EXPECT_THAT([&] { train(data, changed); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("precision")));
  options.execution.precision = Precision::fp16;
  EXPECT_THAT([&] { train(data, options); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("fp32 or bf16")));
}

CUGAT_ON_EACH_DEVICE(Bf16);

}  // namespace
}  // namespace cugat::test
