#include "host/model/preprocess/scaling.h"

#include <algorithm>
#include <cmath>

#include "host/io/made_features.h"
#include "host/model/lists.h"
#include "host/model/preprocess/wide_columns.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {
namespace {

/// A feature's quantiles are kept at the normal scores -3, -3 + 1/16, ... 3.
constexpr double kMaxScore = 3;
constexpr int kKnotsPerScore = 16;
constexpr int kKnots = 97;
constexpr double kMaxDeviations = 5;
/// Beside other columns, text is made this much smaller. At its full size the model learns the rows
/// by heart from it before it has learned the rest.
constexpr double kTextShrinkage = 10;
/// The quantiles come from evenly spaced rows, which hold at most this many values in all.
constexpr std::size_t kMaxSampledValues = 1 << 24;

double score_of(double knot) { return knot / kKnotsPerScore - kMaxScore; }

std::vector<float> quantiles_of(std::vector<float> values) {
  if (values.empty()) values.push_back(0);
  std::ranges::sort(values);
  std::vector<float> knots(kKnots);
  for (int knot = 0; knot < kKnots; ++knot) {
    const double share = std::erfc(-score_of(knot) / std::sqrt(2.0)) / 2;
    knots[knot] = values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
  }
  return knots;
}

/// The normal score of a value's rank. A value that many rows share gets their middle score.
double normal_score(const std::vector<float>& knots, float value) {
  // A search without branches, which on values in no order would be mispredicted half the time.
  auto first = knots.begin();
  for (int left = kKnots; left > 1; left -= left / 2)
    first += first[left / 2 - 1] < value ? left / 2 : 0;
  first += *first < value ? 1 : 0;
  const auto above = static_cast<double>(first - knots.begin());
  if (first != knots.end() && *first == value)
    return score_of(
        above + static_cast<double>(std::upper_bound(first, knots.end(), value) - first - 1) / 2);
  if (first == knots.begin()) return -kMaxScore;
  if (first == knots.end()) return kMaxScore;
  return score_of(above - (double{*first} - value) / (double{*first} - first[-1]));
}

float value_at(const Features& features, Index row, Index column) {
  if (!features.sparse()) return features.cells()[std::int64_t{row} * features.columns + column];
  const Index* columns = features.column_indices.data();
  const Index* end = columns + features.row_offsets[row + 1];
  const Index* found = std::lower_bound(columns + features.row_offsets[row], end, column);
  return found != end && *found == column ? features.values[found - columns] : 0.0F;
}

struct ColumnSums {
  double present = 0, non_zero = 0, sum = 0;
  double squares = 0;  ///< About the mean.
  bool binary = true;
  double mean() const { return present > 0 ? sum / present : 0; }
};

std::vector<ColumnSums> sum_columns(const Features& features, std::span<const Index> rows) {
  std::vector<ColumnSums> columns(features.columns, {static_cast<double>(rows.size())});
  const auto sweep = [&](const auto& visit) {
    for (const Index row : rows) {
      for_each_value(features, row,
                     [&](Index column, double value) { visit(columns[column], value); });
    }
  };
  sweep([](ColumnSums& column, double value) {
    if (std::isnan(value)) return void(--column.present);
    ++column.non_zero;
    column.sum += value;
    column.binary &= value == 1;
  });
  sweep([](ColumnSums& column, double value) {
    if (!std::isnan(value)) column.squares += (value - column.mean()) * (value - column.mean());
  });
  for (ColumnSums& column : columns) {
    column.squares += (column.present - column.non_zero) * column.mean() * column.mean();
  }
  return columns;
}

void measure_quantiles(const Features& features, std::span<const Index> rows,
                       const std::vector<Index>& columns, std::span<const Index> feature_of,
                       Preprocessing& into) {
  const std::size_t stride = ceil_div(rows.size() * columns.size() + 1, kMaxSampledValues);
  std::vector<std::vector<float>> samples(columns.size());
  std::vector<float> cells(features.columns);
  for (std::size_t at = 0; at < rows.size() && !columns.empty(); at += stride) {
    for_each_value(features, rows[at], [&](Index column, float value) { cells[column] = value; });
    for (std::size_t index = 0; index < columns.size(); ++index) {
      const float value = std::exchange(cells[columns[index]], 0.0F);
      if (!std::isnan(value)) samples[index].push_back(value);
    }
  }
  into.quantiles.resize(features.columns);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    into.quantiles[feature_of[columns[index]]] = quantiles_of(std::move(samples[index]));
  }
}

}  // namespace

void check_scaling(const Preprocessing& preprocessing, Index features) {
  const auto finite = [](const auto& values) {
    return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
  };
  const auto one_each = [&](const auto& values) { return std::ssize(values) == features; };
  const auto& [mean, deviation] = std::tie(preprocessing.mean, preprocessing.deviation);
  if (!(mean.empty() && deviation.empty()) &&
      !(one_each(mean) && one_each(deviation) && finite(mean) && finite(deviation) &&
        std::ranges::min(deviation) > 0)) {
    fail("standardising ", features, " features needs a mean and a positive deviation for each");
  }
  const std::vector<Index>& flags = preprocessing.missing_flags;
  if (!flags.empty() && (flags.front() < 0 || flags.back() >= features ||
                         std::ranges::adjacent_find(flags, std::greater_equal()) != flags.end())) {
    fail("the features with a flag for a missing value must rise within [0, ", features, ")");
  }
  const std::vector<double>& offsets = preprocessing.offsets;
  if (!offsets.empty() && !(one_each(offsets) && finite(offsets))) {
    fail("the offsets of ", features, " features need a finite number for each");
  }
  if (preprocessing.normalization != Normalization::ranks) {
    if (!preprocessing.quantiles.empty())
      fail("the model was trained on ranks, and takes no other scaling");
    return;
  }
  const auto sound = [&](const std::vector<float>& knots) {
    return knots.empty() ||
           (knots.size() == kKnots && finite(knots) && std::ranges::is_sorted(knots));
  };
  if (preprocessing.quantiles.size() != mean.size() ||
      !std::ranges::all_of(preprocessing.quantiles, sound)) {
    fail("ranking ", features, " features needs ", kKnots, " rising quantiles, or none, for each");
  }
}

Index scaled_count(const Preprocessing& preprocessing, Index features) {
  const auto ranked = std::ranges::count_if(preprocessing.quantiles,
                                            [](const auto& knots) { return !knots.empty(); });
  return features + static_cast<Index>(ranked + std::ssize(preprocessing.missing_flags));
}

std::vector<Index> columns_with_gaps(const Features& features, std::span<const Index> rows) {
  if (std::ranges::none_of(features.cells(), [](float value) { return std::isnan(value); }))
    return {};
  std::vector<bool> has_gap(features.columns);
  for (const Index row : rows) {
    for_each_value(features, row, [&](Index column, float value) {
      if (std::isnan(value)) has_gap[column] = true;
    });
  }
  std::vector<Index> columns = in_order(features.columns);
  std::erase_if(columns, [&](Index column) { return !has_gap[column]; });
  return columns;
}

void measure_scaling(const RawFeatures& data, std::span<const Index> rows, Preprocessing& into) {
  const std::span<const Index> feature_of = data.feature_of;
  const std::vector<ColumnSums> columns = sum_columns(data.features, rows);
  into.mean.resize(columns.size());
  into.deviation.resize(columns.size());
  into.offsets.assign(data.offsets.size(), 0);
  std::vector<Index> ranked;
  const WideColumns wide(data.names);
  for (Index column = 0; column < std::ssize(columns); ++column) {
    const ColumnSums& sums = columns[column];
    double mean = sums.mean();
    double variance = sums.squares / sums.present;
    if (wide.has(column)) {
      mean = 0;
      variance =
          wide.are_mixed() && is_term(data.names[column]) ? kTextShrinkage * kTextShrinkage : 1;
    } else if (into.normalization == Normalization::ranks) {
      if (sums.binary || sums.non_zero <= kMaxSparseShare * sums.present) {
        // Zero stays zero, so that indicators and word counts stay sparse.
        variance = sums.binary ? 1 : (sums.squares + sums.sum * mean) / sums.non_zero;
        mean = 0;
      } else {
        ranked.push_back(column);
      }
    }
    const auto deviation = static_cast<float>(std::sqrt(variance));
    into.mean[feature_of[column]] = static_cast<float>(mean);
    into.deviation[feature_of[column]] = deviation > 0 ? deviation : 1.0F;
    if (!into.offsets.empty()) into.offsets[feature_of[column]] = data.offsets[column];
  }
  if (into.normalization != Normalization::ranks) return;
  measure_quantiles(data.features, rows, ranked, feature_of, into);
}

Scaler::Scaler(const RawFeatures& data, const Preprocessing& preprocessing)
    : features_(data.features),
      feature_of_(data.feature_of),
      preprocessing_(preprocessing),
      shifts_(std::max(feature_of_.size(), preprocessing.mean.size())),
      is_dense_(shifts_.size()),
      row_(shifts_.size(), std::nan("")) {
  for (const Index feature : feature_of_) row_[feature] = 0;
  const bool measured = is_measured(preprocessing.normalization);
  for (std::size_t column = 0; column < data.offsets.size(); ++column) {
    shifts_[feature_of_[column]] = data.offsets[column];
  }
  for (Index feature = 0; feature < std::ssize(shifts_); ++feature) {
    if (measured && !preprocessing.offsets.empty())
      shifts_[feature] -= preprocessing.offsets[feature];
    const bool is_ranked =
        !preprocessing.quantiles.empty() && !preprocessing.quantiles[feature].empty();
    is_dense_[feature] =
        is_ranked || shifts_[feature] != 0 || (measured && preprocessing.mean[feature] != 0);
    if (is_dense_[feature] && !std::isnan(row_[feature])) dense_.push_back(feature);
    if (is_ranked) ranked_.push_back(feature);
  }
  std::vector<Index> column_of(shifts_.size(), -1);
  for (Index column = 0; column < std::ssize(feature_of_); ++column)
    column_of[feature_of_[column]] = column;
  for (const Index feature : preprocessing.missing_flags)
    flagged_columns_.push_back(column_of[feature]);
}

void Scaler::flag_gaps(Index row, Index first, Entries& entries) const {
  for (Index input = first; const Index column : flagged_columns_) {
    if (column < 0 || std::isnan(value_at(features_, row, column)))
      entries.emplace_back(input, 1.0F);
    ++input;
  }
}

void Scaler::scale(Index row, Entries& entries) {
  present_ = dense_;
  for_each_value(features_, row, [&](Index column, float value) {
    row_[feature_of_[column]] = value;
    if (!is_dense_[feature_of_[column]]) present_.push_back(feature_of_[column]);
  });
  if (!std::ranges::is_sorted(present_)) std::ranges::sort(present_);
  double sum = 0;
  for (const Index feature : present_) {
    row_[feature] += shifts_[feature];
    // A model with no offsets was measured and trained on floats.
    if (preprocessing_.offsets.empty()) row_[feature] = static_cast<float>(row_[feature]);
    if (!std::isnan(row_[feature])) sum += row_[feature];
  }

  const Normalization kind = preprocessing_.normalization;
  entries.clear();
  for (const Index feature : present_) {
    double value = row_[feature];
    if (std::isnan(value)) continue;
    if (kind == Normalization::rows && sum != 0) value /= sum;
    if (is_measured(kind))
      value = (value - preprocessing_.mean[feature]) / preprocessing_.deviation[feature];
    if (kind == Normalization::ranks) value = std::clamp(value, -kMaxDeviations, kMaxDeviations);
    entries.emplace_back(feature, value);
  }
  for (Index index = 0; index < std::ssize(ranked_); ++index) {
    const auto value = static_cast<float>(row_[ranked_[index]]);
    if (std::isnan(value)) continue;
    entries.emplace_back(static_cast<Index>(row_.size()) + index,
                         normal_score(preprocessing_.quantiles[ranked_[index]], value));
  }
  for (const Index feature : present_) row_[feature] = 0;
}

}  // namespace cugat
