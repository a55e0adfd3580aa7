// The operations that take each row by itself: LayerNorm with its residual, the mean of the heads,
// and the hiding of rows.
#include <algorithm>
#include <numeric>

#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

struct NormReference {
  Numbers stream, normalized, grad_stream, grad_weight, grad_bias;
};

class RowOps : public EngineTest {
 protected:
  /// Random, but zero past the first `features` of each row.
  float* padded_normal(Index rows, Index columns, Index features, float shift = 0) {
    const Numbers numbers = get(normal(static_cast<std::size_t>(rows) * columns));
    std::vector<float> values(numbers.size());
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (std::cmp_less(at % columns, features))
        values[at] = static_cast<float>(numbers[at]) + shift;
    }
    return put(values);
  }

  NormalizeBackward normalization(Index rows, Index columns, Index features, bool residual) {
    const std::size_t size = static_cast<std::size_t>(rows) * columns;
    const Normalize forward{rows,
                            columns,
                            features,
                            padded_normal(rows, columns, features, 1),
                            residual ? padded_normal(rows, columns, features) : nullptr,
                            padded_normal(1, columns, features),
                            padded_normal(1, columns, features),
                            nans(size),
                            nans(size),
                            put(std::vector<RowStatistics>(rows))};
    const Index carried = residual ? rows / 2 : 0;
    std::vector<float> later(size, NAN);
    std::fill_n(later.begin(), carried * columns, 0.25F);
    return {forward,      padded_normal(rows, columns, features),
            put(later),   carried,
            nans(size),   nans(columns),
            nans(columns)};
  }

  NormReference reference_of(const NormalizeBackward& op) const {
    const Normalize& forward = op.forward;
    const std::size_t columns = forward.columns, features = forward.features;
    const Numbers earlier = get(forward.earlier), weight = get(forward.weight),
                  bias = get(forward.bias);
    const Numbers incoming = get(op.grad_normalized);
    NormReference result{get(forward.branch), Numbers(incoming.size()), Numbers(incoming.size()),
                         Numbers(columns), Numbers(columns)};
    for (std::size_t at = 0; at < earlier.size(); ++at) result.stream[at] += earlier[at];
    for (Index row = 0; row < forward.rows; ++row) {
      const auto mean_of = [&](const auto& term) {
        double sum = 0;
        for (std::size_t k = 0; k < features; ++k) sum += term(row * columns + k);
        return sum / static_cast<double>(features);
      };
      const double mean = mean_of([&](std::size_t at) { return result.stream[at]; });
      const double deviation = std::sqrt(
          mean_of([&](std::size_t at) { return std::pow(result.stream[at] - mean, 2); }) + 1e-5);
      const auto unit = [&](std::size_t at) { return (result.stream[at] - mean) / deviation; };
      const auto scaled = [&](std::size_t at) { return incoming[at] * weight[at % columns]; };
      const double scaled_mean = mean_of(scaled);
      const double product_mean = mean_of([&](std::size_t at) { return scaled(at) * unit(at); });
      for (std::size_t k = 0, at = row * columns; k < columns; ++k, ++at) {
        result.normalized[at] = unit(at) * weight[k] + bias[k];
        result.grad_stream[at] = (scaled(at) - scaled_mean - unit(at) * product_mean) / deviation +
                                 (row < op.carried_rows ? 0.25 : 0);
        result.grad_weight[k] += incoming[at] * unit(at);
        result.grad_bias[k] += incoming[at];
      }
    }
    return result;
  }
};
CUGAT_ON_EACH_DEVICE(RowOps);

TEST_P(RowOps, LayerNormAndItsGradients) {
  // Part of a warp, with and without idle lanes; padding; a whole warp; slices; many blocks.
  for (const auto& [rows, columns, features] : {std::array{1, 8, 8},
                                                {37, 24, 24},
                                                {70, 64, 50},
                                                {9, 128, 128},
                                                {21, 328, 325},
                                                {1500, 64, 64}}) {
    SCOPED_TRACE(text(rows, " x ", columns));
    const NormalizeBackward op = normalization(rows, columns, features, rows != 37);
    const NormReference expected = reference_of(op);
    run(op.forward);
    run(op);
    expect_array(op.forward.stream, expected.stream, "stream");
    expect_array(op.forward.normalized, expected.normalized, "normalized");
    expect_array(op.grad_stream, expected.grad_stream, "grad_stream");
    expect_array(op.grad_branch, expected.grad_stream, "grad_branch");
    expect_array(op.grad_weight, expected.grad_weight, "grad_weight");
    expect_array(op.grad_bias, expected.grad_bias, "grad_bias");
  }
}

TEST_P(RowOps, LayerNormMatchesFiniteDifferences) {
  const NormalizeBackward op = normalization(3, 16, 16, false);
  const Numbers incoming = get(op.grad_normalized);
  const auto objective = [&] {
    run(op.forward);
    const Numbers normalized = get(op.forward.normalized);
    return std::inner_product(normalized.begin(), normalized.end(), incoming.begin(), 0.0);
  };
  objective();
  run(op);
  for (const auto& [array, gradient] : {std::pair{op.forward.branch, op.grad_branch},
                                        {op.forward.weight, op.grad_weight},
                                        {op.forward.bias, op.grad_bias}}) {
    EXPECT_LE(
        relative_error(get(gradient), finite_differences(const_cast<float*>(array), objective)),
        2e-4);
  }
}

TEST_P(RowOps, LayerNormMayUpdateTheStreamInPlace) {
  NormalizeBackward op = normalization(40, 264, 264, true);
  const NormReference expected = reference_of(op);
  op.forward.stream = const_cast<float*>(op.forward.earlier);
  run(op.forward);
  expect_array(op.forward.stream, expected.stream, "stream");
  expect_array(op.forward.normalized, expected.normalized, "normalized");
}

TEST_P(RowOps, ARowOfZerosGivesTheBias) {
  Normalize op = normalization(1, 8, 5, false).forward;
  op.branch = zeros(8);
  run(op);
  expect_array(op.normalized, get(op.bias), "normalized");
}

TEST_P(RowOps, LayerNormsSumsRepeatBitForBit) {
  const NormalizeBackward op = normalization(3000, 136, 136, false);
  run(op.forward);
  expect_repeatable([&] {
    run(op);
    return get(op.grad_weight);
  });
}

TEST_P(RowOps, TheMeanOfTheHeads) {
  for (const auto& [rows, heads, width] : {std::array{1, 2, 8}, {300, 3, 24}, {5, 8, 136}}) {
    const std::size_t size = static_cast<std::size_t>(rows) * width;
    const MeanHeads forward{rows, heads, width, normal(size * heads), nans(size)};
    const MeanHeadsBackward backward{rows, heads, width, normal(size), nans(size * heads)};
    run(forward);
    run(backward);
    const Numbers input = get(forward.input), grad_mean = get(backward.grad_mean);
    Numbers mean(size), gradient(input.size());
    for (std::size_t at = 0; at < input.size(); ++at) {
      const std::size_t own = at / width / heads * width + at % width;
      mean[own] += input[at] / heads;
      gradient[at] = grad_mean[own] / heads;
    }
    expect_array(forward.mean, mean, "mean");
    expect_array(backward.grad_input, gradient, "gradient");
  }
}

TEST_P(RowOps, NarrowingRoundsToTheNearestEvenBf16) {
  const float* wide =
      put<float>({1, -3.5F, 0, 0x1.01p0F, 0x1.03p0F, 0x1.0101p0F, 0x1p-100F, 0x1.fffp9F});
  const Narrow narrow{1, 8, wide, scratch(16)};
  const Widen widen{1, 8, narrow.narrow, nans(8)};
  run(narrow);
  run(widen);
  EXPECT_EQ(get(widen.wide), Numbers({1, -3.5, 0, 1, 0x1.04p0, 0x1.02p0, 0x1p-100, 1024}));
}

TEST_P(RowOps, HiddenRowsAreZeroAndTheRestUnscaled) {
  constexpr std::size_t kSize = std::size_t{200} * 72;
  const HideRows op{200, 72, dropout(0.5F), normal(kSize), nans(kSize)};
  run(op);
  Numbers expected = get(op.input);
  for (Index at = 0; at < std::ssize(expected); ++at) {
    if (mask_of(op.dropout).factor(at / op.columns, 0) == 0) expected[at] = 0;
  }
  EXPECT_EQ(get(op.output), expected);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(expected, 0.0)) / kSize, 0.5, 0.15);
}

}  // namespace
}  // namespace cugat::test
