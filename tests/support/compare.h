// Comparing arrays of numbers, in ways that NaN cannot pass.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

namespace cugat::test {

/// |actual - expected| / max(|expected|, least_norm) in the L2 norm, or |actual| if that divides by
/// zero. Infinite if the sizes differ or an element is not finite.
template <class Actual, class Expected>
double relative_error(const Actual& actual, const Expected& expected, double least_norm = 0) {
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  if (actual.size() != expected.size()) return kWrong;
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double wanted = expected[i];
    difference += (actual[i] - wanted) * (actual[i] - wanted);
    norm += wanted * wanted;
  }
  norm = std::fmax(norm, least_norm * least_norm);
  const double error = std::sqrt(norm == 0 ? difference : difference / norm);
  return std::isfinite(error) ? error : kWrong;
}

/// Whether the two hold the same bits, and are finite.
template <class Array>
bool same_bits(const Array& first, const Array& second) {
  return relative_error(first, second) == 0 &&
         (first.empty() ||
          std::memcmp(first.data(), second.data(), first.size() * sizeof first[0]) == 0);
}

}  // namespace cugat::test
