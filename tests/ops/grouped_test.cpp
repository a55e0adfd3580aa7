// Grouped products and their gradients, against float64.
#include "kernels/base/tables/grouped_plan.h"
#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

constexpr Index kArrays = GroupArrays::kCount;

class GroupedProducts : public EngineTest {
 protected:
  /// Groups with several terms, shared inputs and weights, no rows, several slabs, several squares
  /// each way, and as few columns as a score has. Arrays 0 and 1 are read, and 2 and 3 written.
  void make() {
    const auto take = [](std::int64_t& size, std::int64_t more) {
      return std::exchange(size, size + more);
    };
    const auto matrix = [&](Index array, Index rows, Index columns) {
      return MatrixPlace{array, take(sizes_[array], std::int64_t{rows} * columns)};
    };
    const std::int64_t shared = take(weight_count_, 24L * 72);
    for (const Index rows : {1, 64, 0, 65, 1100}) {
      const MatrixPlace input = matrix(0, rows, 24), sum = matrix(2, rows, 72);
      products_.push_back({input, sum, rows, 24, 72, shared});
      products_.push_back(
          {matrix(1, rows, 136), sum, rows, 136, 72, take(weight_count_, 136L * 72)});
      products_.push_back({input, matrix(3, rows, 3), rows, 24, 3, take(weight_count_, 72), true});
    }
    for (Index array = 0; array < 4; ++array) {
      arrays_.arrays[array] = array < 2 ? normal(sizes_[array]) : nans(sizes_[array]);
      arrays_.arrays[array + kArrays] = array < 2 ? nans(sizes_[array]) : normal(sizes_[array]);
    }
    weights_ = normal(weight_count_);
    gradients_ = nans(weight_count_);
  }

  void compute() {
    const GroupedPlan plan(engine(), products_);
    run(plan.forward(weights_, arrays_));
    run(plan.backward(weights_, arrays_));
    run(plan.weight_gradient(gradients_, arrays_));
    engine().synchronize();
  }

  std::vector<Product> products_;
  std::array<std::int64_t, 4> sizes_{};
  std::int64_t weight_count_ = 0;
  GroupArrays arrays_;
  float *weights_ = nullptr, *gradients_ = nullptr;
};

TEST_P(GroupedProducts, MatchFloat64) {
  make();
  compute();
  const Numbers weights = get(weights_);
  Numbers gradients(weights.size());
  std::array<Numbers, 4> given, expected;  // Inputs and the outputs' gradients; and the reverse.
  for (Index array = 0; array < 4; ++array) {
    given[array] = get(arrays_.arrays[array < 2 ? array : array + kArrays]);
    expected[array].resize(sizes_[array]);
  }
  for (const Product& each : products_) {
    for (std::int64_t at = 0; at < std::int64_t{each.rows} * each.columns; ++at) {
      const std::int64_t row = at / each.columns, column = at % each.columns;
      for (std::int64_t k = 0; k < each.depth; ++k) {
        const std::int64_t in = each.input.offset + row * each.depth + k,
                           out = each.output.offset + at;
        const std::int64_t weight =
            each.weight + (each.transposed ? column * each.depth + k : k * each.columns + column);
        expected[each.output.array][out] += given[each.input.array][in] * weights[weight];
        expected[each.input.array][in] += given[each.output.array][out] * weights[weight];
        gradients[weight] += given[each.input.array][in] * given[each.output.array][out];
      }
    }
  }
  for (Index array = 0; array < 4; ++array)
    expect_array(arrays_.arrays[array < 2 ? array + kArrays : array], expected[array], "an array");
  expect_array(gradients_, gradients, "the weights' gradients");
}

TEST_P(GroupedProducts, RepeatBitForBit) {
  make();
  products_.resize(12);
  expect_repeatable([&] {
    compute();
    Numbers all = get(gradients_);
    all.resize(products_.back().weight);
    return all;
  });
}

CUGAT_ON_EACH_DEVICE(GroupedProducts);

}  // namespace
}  // namespace cugat::test
