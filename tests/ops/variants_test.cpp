// Each variant of Tuning against the plain path, or against float64.
#include "tests/ops/variants.h"

#include <bit>

#include "kernels/cuda/runtime/capture.h"
#include "kernels/cuda/runtime/engine.h"
#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

using Variants = EngineTest;
INSTANTIATE_TEST_SUITE_P(, Variants, ::testing::Values(Device::cuda), DeviceTest::name);

TEST_P(Variants, ThoseThatOnlyScheduleGiveThePlainBits) {
  const Edges graph = hub_edges({1, 4, 5, 8, 9, 20, 21, 70, 300}, 12, 20);
  for (const Shape& shape : {Shape{8, 8}, Shape{1, 136}, Shape{3, 24, Precision::bf16}}) {
    const Problem problem = random_problem(graph, {.shape = shape, .dropout = 0.3F});
    const Tuning plain = for_any_graph(shape.heads == 1 ? 64 : 256);
    cuda::CudaEngine plainly({}, plain);
    const Results expected = Layer(plainly, problem).solve(Kernels::fused);
    expect_near(expected, reference(problem), shape.precision);

    std::vector<Tuning> tunings{with_every_variant(plain)};
    for (const auto variant : kSchedulingVariants) tunings.emplace_back(plain).*variant = true;
    for (std::size_t index = 0; index < tunings.size(); ++index) {
      SCOPED_TRACE(text("tuning ", index, ": ", problem));
      cuda::CudaEngine device({}, tunings[index]);
      Layer layer(device, problem);
      cuda::CapturedGraph(device.stream(), [&] { layer.enqueue(Kernels::fused); }).launch();
      expect_same_bits(layer.results(Kernels::fused), expected);
    }
  }
}

/// Ties go to even in bf16, and away from zero in TF32.
Numbers rounded_operands(Numbers numbers, bool bf16) {
  for (double& number : numbers) {
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(number));
    number = std::bit_cast<float>(bf16 ? (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
                                       : (bits + 0x1000) & 0xFFFFE000);
  }
  return numbers;
}

TEST_P(Variants, TensorTilesGiveTheProductsOfTheRoundedOperands) {
  for (const bool bf16 : {false, true}) {
    cuda::CudaEngine device({}, {.tensor_tiles = true}, {.tf32 = !bf16});
    if (!device.tuning().tensor_tiles) GTEST_SKIP() << "tensor tiles need sm_80";
    const Precision precision = bf16 ? Precision::bf16 : Precision::fp32;
    for (const auto& [rows, inputs, columns] :
         {std::array<std::size_t, 3>{1, 8, 8}, {45, 64, 64}, {19, 72, 136}, {40, 136, 24}}) {
      SCOPED_TRACE(text(rows, " x ", inputs, " to ", columns, bf16 ? " in bf16" : " in TF32"));
      const auto count = [](std::size_t size) { return static_cast<Index>(size); };
      float* const product = nans(rows * columns);
      const ProjectDense op{.inputs = count(inputs),
                            .input = normal(rows * inputs),
                            .weight = normal(inputs * columns),
                            .output = {.rows = count(rows),
                                       .heads = 1,
                                       .width = count(columns),
                                       .projected = product,
                                       .values = product},
                            .precision = precision};
      const ProjectDenseBackward backward{.rows = count(rows),
                                          .inputs = op.inputs,
                                          .columns = count(columns),
                                          .input = op.input,
                                          .weight = op.weight,
                                          .grad_projected = normal(rows * columns),
                                          .grad_input = nans(rows * inputs),
                                          .precision = precision};
      const Sequence both{{op}, {backward, scratch(device.workspace_bytes(backward))}};
      EXPECT_TRUE(device.can_share(both));
      device.enqueue(both);
      device.synchronize();

      const Numbers input = rounded_operands(get(op.input), bf16),
                    weight = rounded_operands(get(op.weight), bf16),
                    gradient = rounded_operands(get(backward.grad_projected), bf16);
      Numbers expected(rows * columns), grad_input(rows * inputs);
      for (std::size_t at = 0; at < rows * inputs; ++at) {
        for (std::size_t column = 0; column < columns; ++column) {
          const double factor = weight[at % inputs * columns + column];
          expected[at / inputs * columns + column] += input[at] * factor;
          grad_input[at] += gradient[at / inputs * columns + column] * factor;
        }
      }
      expect_array(product, expected, "product");
      expect_array(backward.grad_input, grad_input, "grad_input");
    }
  }
}

}  // namespace
}  // namespace cugat::test
