// Narrowing numbers to float32 without blurring a column such as 1,700,000,000 +- 30.
#include <algorithm>
#include <cmath>

#include "host/data/matrices.h"
#include "host/io/limits.h"

namespace cugat {
namespace {

/// Rounding may move a value by this share of the column's spread.
constexpr double kMaxBlur = 1e-4;
constexpr std::size_t kMaxSampledRows = 1024;

/// Evenly spaced finite values of the column, sorted.
std::vector<double> sorted_sample(std::span<const double> values, std::size_t columns,
                                  std::size_t column) {
  const std::size_t stride = (values.size() / columns / kMaxSampledRows + 1) * columns;
  std::vector<double> sample;
  for (std::size_t at = column; at < values.size();) {
    const bool usable = std::isfinite(static_cast<float>(values[at]));
    if (usable) sample.push_back(values[at]);
    at += usable ? stride : columns;
  }
  std::ranges::sort(sample);
  return sample;
}

}  // namespace

double choose_offset(std::span<const double> values, std::size_t columns, std::size_t column) {
  const std::vector<double> sample = sorted_sample(values, columns, column);
  if (sample.empty()) return 0;
  // The middle half decides, so that a few zeros among timestamps do not hide the blur.
  std::span<const double> middle(sample);
  middle = middle.subspan(sample.size() / 4, sample.size() - sample.size() / 4 * 2);
  if (middle.front() == middle.back()) middle = sample;
  const double spread = middle.back() - middle.front();
  const auto is_blurred = [&](double value) {
    return std::abs(static_cast<float>(value) - value) > kMaxBlur * spread;
  };
  if (spread == 0 || std::ranges::none_of(middle, is_blurred)) return 0;
  const double step = std::pow(10.0, std::ceil(std::log10(spread)) + 1);
  return std::round(middle[middle.size() / 2] / step) * step;
}

Narrowed narrow_columns(std::span<const double> values, std::size_t columns) {
  Narrowed narrowed;
  if (values.empty()) return narrowed;
  for (std::size_t column = 0; column < columns; ++column) {
    narrowed.offsets.push_back(choose_offset(values, columns, column));
  }
  make_room(narrowed.values, values.size());
  for (auto next = values.begin(); next != values.end();) {
    for (const double offset : narrowed.offsets) {
      narrowed.values.push_back(static_cast<float>(*next++ - offset));
    }
  }
  drop_zero_offsets(narrowed.offsets);
  return narrowed;
}

void drop_zero_offsets(std::vector<double>& offsets) {
  if (std::ranges::all_of(offsets, [](double offset) { return offset == 0; })) offsets.clear();
}

}  // namespace cugat
