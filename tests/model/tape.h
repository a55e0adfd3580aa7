// Float64 numbers that remember how they were made, for the exact gradients of a reference.
#pragma once

#include <cmath>
#include <vector>

namespace cugat::test {

class Tape {
 public:
  struct Number {
    double value = 0;
    std::size_t id = 0;  ///< 0 for a constant.
  };

  Number input(double value) { return apply(value, {}, 0); }
  /// A function of one or two numbers, given its value and its slopes by them.
  Number apply(double value, Number one, double by_one) { return apply(value, one, by_one, {}, 0); }
  Number apply(double value, Number one, double by_one, Number other, double by_other) {
    records_.push_back({one.id, other.id, by_one, by_other});
    return {value, records_.size() - 1};
  }

  /// one + factor x other
  Number add(Number one, Number other, double factor = 1) {
    return apply(one.value + factor * other.value, one, 1, other, factor);
  }
  Number times(Number one, Number other) {
    return apply(one.value * other.value, one, other.value, other, one.value);
  }
  Number dot(const Number* one, const Number* other, std::size_t size, Number sum) {
    for (std::size_t at = 0; at < size; ++at) sum = add(sum, times(one[at], other[at]));
    return sum;
  }
  Number exp(Number x, double scale = 1) {
    return apply(std::exp(scale * x.value), x, scale * std::exp(scale * x.value));
  }
  Number log(Number x) { return apply(std::log(x.value), x, 1 / x.value); }
  Number power(Number x, double n) {
    return apply(std::pow(x.value, n), x, n * std::pow(x.value, n - 1));
  }
  Number leaky_relu(Number x, double slope) { return add({}, x, x.value > 0 ? 1 : slope); }

  /// The slope of `result` by each number, at its id.
  std::vector<double> slopes_of(Number result) const {
    std::vector<double> slopes(records_.size());
    slopes[result.id] = 1;
    for (std::size_t id = result.id; id > 0; --id) {
      if (slopes[id] == 0) continue;  // What does not reach the result may be NaN.
      slopes[records_[id].one] += slopes[id] * records_[id].by_one;
      slopes[records_[id].other] += slopes[id] * records_[id].by_other;
    }
    return slopes;
  }

 private:
  struct Record {
    std::size_t one, other;
    double by_one, by_other;
  };
  std::vector<Record> records_{{}};
};

}  // namespace cugat::test
