// Narrowing numbers to float32 without blurring a column such as 1,700,000,000 +- 30.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace cugat {

/// A round number near the middle of the column if float32 would blur it, and otherwise 0.
/// `values` is [rows, columns], and may hold NaN.
double choose_offset(std::span<const double> values, std::size_t columns = 1,
                     std::size_t column = 0);

struct Narrowed {
  std::vector<float> values;
  std::vector<double> offsets;  ///< [columns], or empty if all are 0.
};

/// `values`, which is [rows, columns], less the offset of each column.
Narrowed narrow_columns(std::span<const double> values, std::size_t columns);

}  // namespace cugat
