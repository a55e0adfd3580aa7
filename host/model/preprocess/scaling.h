// Normalising features: what is measured of them, and what each value then becomes.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// Up to this share of non-zero features, gathering rows of weights does less work than a GEMM
/// saves by its regularity. Pubmed has 10%.
inline constexpr double kMaxSparseShare = 0.125;

/// Calls visit(column, value) for each feature of a row that is not zero.
template <class Visit>
void for_each_value(const Features& features, Index row, const Visit& visit) {
  if (features.sparse()) {
    for (Index at = features.row_offsets[row]; at < features.row_offsets[row + 1]; ++at) {
      if (features.values[at] != 0) visit(features.column_indices[at], features.values[at]);
    }
    return;
  }
  const float* cells = features.cells().data() + std::int64_t{row} * features.columns;
  for (Index column = 0; column < features.columns; ++column) {
    if (cells[column] != 0) visit(column, cells[column]);
  }
}

constexpr bool is_measured(Normalization normalization) {
  return normalization == Normalization::standard || normalization == Normalization::ranks;
}

/// Throws Error unless what has been measured, if anything, suits this many features.
void check_scaling(const Preprocessing& preprocessing, Index features);

/// The inputs that this many features become: themselves, their ranks, and the missing flags.
Index scaled_count(const Preprocessing& preprocessing, Index features);

/// The features of a data set's nodes or edges, before scaling.
struct RawFeatures {
  const Features& features;
  std::span<const double> offsets;
  std::span<const Index> feature_of;        ///< The model's feature for each of the data's columns.
  std::span<const std::string> names = {};  ///< They show the wide columns, which stay sparse.
};

/// Fills in the mean, deviation, offsets and quantiles from those rows.
void measure_scaling(const RawFeatures& data, std::span<const Index> rows, Preprocessing& into);

/// The columns that are missing in any of those rows: see Preprocessing::missing_flags.
std::vector<Index> columns_with_gaps(const Features& features, std::span<const Index> rows);

/// Turns a row's features into the model's inputs. A feature that the data lacks is missing.
class Scaler {
 public:
  /// (input, value), in rising order. Those that are left out are zero.
  using Entries = std::vector<std::pair<Index, float>>;

  /// The features and the preprocessing must outlive the scaler.
  Scaler(const RawFeatures& data, const Preprocessing& preprocessing);

  /// How many inputs a row has even if all its features are zero.
  Index dense_inputs() const { return static_cast<Index>(dense_.size() + ranked_.size()); }
  bool is_dense(Index feature) const { return is_dense_[feature]; }
  void scale(Index row, Entries& entries);
  /// Adds the flags of the row's missing features, whose inputs start at `first`.
  void flag_gaps(Index row, Index first, Entries& entries) const;

 private:
  const Features& features_;
  std::span<const Index> feature_of_;
  const Preprocessing& preprocessing_;
  std::vector<double> shifts_;  ///< From the data's offsets to the model's.
  std::vector<bool> is_dense_;
  std::vector<Index> dense_, ranked_;
  std::vector<double> row_;  ///< Between rows: zero, or NaN where the data lacks the feature.
  std::vector<Index> present_;
  std::vector<Index> flagged_columns_;  ///< The data's column for each flag, or -1.
};

}  // namespace cugat
