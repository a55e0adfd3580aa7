// Vectors of unit length, and the running means of the parameters, which a ranker of links uses.
#include <numeric>

#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

class RankerOps : public EngineTest {};
CUGAT_ON_EACH_DEVICE(RankerOps);

TEST_P(RankerOps, UnitVectorsAndTheirGradient) {
  for (const auto& [rows, heads, width] :
       {std::array{1, 1, 8}, {37, 2, 24}, {1100, 1, 8}, {9, 2, 136}}) {
    SCOPED_TRACE(text(rows, " x ", heads, " x ", width));
    const Index vectors = rows * heads;
    const std::size_t size = std::size_t{1} * vectors * width;
    const UnitVectors op{{rows}, heads, width, normal(size), nans(size), nans(vectors)};
    float* gradient = normal(size);
    const Numbers input = get(op.input);
    Numbers unit = input, expected = get(gradient);
    for (std::size_t first = 0; first < size; first += width) {
      const double* own = &input[first];
      const double square = std::inner_product(own, own + width, own, 1e-12);
      const double along = std::inner_product(own, own + width, &expected[first], 0.0);
      for (std::size_t at = first; at < first + width; ++at) {
        unit[at] /= std::sqrt(square);
        expected[at] = (expected[at] - input[at] * along / square) / std::sqrt(square);
      }
    }
    run(op);
    run(UnitVectorsBackward{op, gradient, gradient});
    expect_array(op.unit, unit, "unit");
    expect_array(gradient, expected, "gradient");
  }
}

TEST_P(RankerOps, AVectorOfZerosStaysZero) {
  const UnitVectors op{{1}, 1, 8, zeros(8), nans(8), nans(1)};
  const UnitVectorsBackward backward{op, put(std::vector<float>(8, 1e-6F)), nans(8)};
  run(op);
  run(backward);
  expect_array(op.unit, Numbers(8), "unit");
  expect_array(backward.grad_input, Numbers(8, 1), "gradient");
}

TEST_P(RankerOps, AdamsAveragesFollowTheParametersUntilTheRunStops) {
  constexpr Index kSize = 20004;
  Adam op{kSize, 100, normal(kSize), nullptr, zeros(kSize), zeros(kSize), 0.3F};
  op.schedule = {put(std::vector<RunState>(1)), nullptr, /*epochs=*/50, /*patience=*/50,
                 /*batches=*/3};
  op.averages = normal(kSize);
  Numbers expected = get(op.averages);
  for (const int step : {1, 5, 6, 7, 50, 151}) {
    const RunState before{.epoch = (step - 1) / 3, .step = (step - 1) % 3};
    engine().copy_to_device(op.schedule.state, &before, sizeof before);
    op.gradients = normal(kSize);
    run(op);
    const Numbers parameters = get(op.parameters);
    const double rate = step > 150 ? 0 : std::min(5.0 / step, 1.0);
    for (Index at = 0; at < kSize; ++at) expected[at] += rate * (parameters[at] - expected[at]);
    expect_array(op.averages, expected, "averages");
  }
}

}  // namespace
}  // namespace cugat::test
