// Training with attention's rows in bf16.
#include <gmock/gmock.h>

#include <span>

#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"
#include "tests/model/rounded_model.h"
#include "tests/model/stepped.h"

namespace cugat::test {
namespace {

class Bf16 : public Stepped {
 protected:
  static constexpr double kFp32Tolerance = 1e-4;
  /// Most errors are near fp32's. But a number within fp32's error of a tie may round either way,
  /// and weights of 1 / degree make many such numbers.
  static constexpr double kTolerance = 0x1p-7;

  /// Each tensor is measured against its own gradient, however small.
  static void expect_gradients(const Job& job, std::span<const float> actual,
                               const ReferenceStep& expected, double tolerance) {
    for (auto wanted = expected.gradients.begin();
         const TensorSpec& spec : job.network.tensors.specs()) {
      EXPECT_GT(relative_error(std::vector<float>(spec.size()), *wanted), tolerance)
          << spec.name << " has no gradient to compare";
      EXPECT_LT(relative_error(actual.first(spec.size()), *wanted++), tolerance) << spec.name;
      actual = actual.subspan(spec.size());
    }
  }

  /// fp32 cannot be bf16's reference: rounding takes a few units across the kinks of ReLUs, and one
  /// such unit can change a small batch's gradient by a tenth.
  void expect_right_step(const Dataset& data, TrainOptions options) const {
    const StepResult exact = first_step(data, options);
    options.execution.precision = Precision::bf16;
    const StepResult rounded = first_step(data, options);
    EXPECT_NEAR(rounded.loss / exact.loss, 1, kTolerance);
    EXPECT_FALSE(same_bits(rounded.gradients, exact.gradients));

    const Job job(data, options);
    const FirstBatch first(job);
    const HostBatch batch = first.download();
    {
      SCOPED_TRACE("fp32");
      expect_gradients(job, exact.gradients, reference_step(job, batch, {}), kFp32Tolerance);
    }
    // A real cuBLAS chooses for itself which products to round, so no reference can follow it.
    if (!on_cpu()) {
      SCOPED_TRACE("bf16 with fp32 products");
      expect_gradients(job, flatten(first.gradients_with_fp32_products()),
                       reference_step(job, batch, {.rows = true, .sensitivity = true}), kTolerance);
    }
    if (on_gpu()) return;
    const ReferenceStep expected = reference_step(
        job, batch, {.rows = true, .sensitivity = emulated(), .products = emulated()});
    const bool has_ties = is_fixed(options.recipe.attention);
    EXPECT_NEAR(rounded.loss / expected.loss, 1, has_ties ? kTolerance : kFp32Tolerance);
    expect_gradients(job, rounded.gradients, expected, kTolerance);
  }

  const Dataset toy = make_toy({.nodes = 200, .edges = 900});
};

TEST_P(Bf16, EveryAttentionHasTheGradientsOfARoundedReference) {
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = options_for(toy);
    options.recipe.attention = attention;
    options.recipe.feature_dropout = options.recipe.attention_dropout = 0.2F;
    expect_right_step(attention == Attention::constant ? toy : with_weights(toy), options);
  }
}

TEST_P(Bf16, SoDoThePapersLayers) {
  for (const Kernels kernels : {Kernels::fused, Kernels::staged}) {
    // After one head the residual is the identity, and after three it is projected.
    for (const Index first_heads : {1, 3}) {
      SCOPED_TRACE(text(kernels == Kernels::fused ? "fused, " : "staged, ", first_heads));
      expect_right_step(toy,
                        {.recipe = {.hidden = {5, 5},
                                    .heads = {first_heads, 2, 2},
                                    .residual = true,
                                    .preprocessing = {.normalization = Normalization::standard},
                                    .input_dropout = 0.2F,
                                    .attention_dropout = 0.2F,
                                    .feature_dropout = 0.2F},
                         .execution = {.device = GetParam(), .kernels = kernels}});
    }
  }
}

TEST_P(Bf16, SoDoSampledSteps) {
  for (const Attention attention : kEveryAttention) {
    SCOPED_TRACE(static_cast<int>(attention));
    TrainOptions options = options_for(toy);
    options.recipe.attention = attention;
    options.recipe.fanout = {3, 3};
    expect_right_step(attention == Attention::constant ? toy : with_weights(toy), options);
  }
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
