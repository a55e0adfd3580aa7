// Matrices of features: making them from arrays, and picking and joining their rows and columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "host/data/sets.h"
#include "host/io/array.h"

namespace cugat {

Features dense_features(const Array& matrix);

/// Sets the features, and their offsets where float32 would blur the matrix.
void set_dense_features(const Array& matrix, RowSet& set);
void set_dense_features(std::span<const double> values, Index columns, RowSet& set);

std::int64_t count_missing(std::span<const float> values);
void note_missing_features(std::int64_t missing, Notes notes);

/// SciPy allows any order within a row, and adds up repeats; the result has neither.
Features sparse_features(std::span<const Index> shape, const Array& row_offsets,
                         const Array& column_indices, const Array& values);

/// Calls visit(column, value) for each entry that the row stores.
void for_each_in_row(const Features& features, std::size_t row, const auto& visit) {
  const std::size_t width = features.columns;
  const std::size_t start = features.sparse() ? features.row_offsets[row] : row * width;
  const std::size_t end = features.sparse() ? features.row_offsets[row + 1] : start + width;
  const std::span<const float> cells = features.cells();
  for (std::size_t at = start; at < end; ++at)
    visit(features.sparse() ? features.column_indices[at] : static_cast<Index>(at - start),
          cells[at]);
}

/// A matrix with no rows yet.
Features empty_matrix(Index columns, bool sparse);
/// Adds an entry to the last row. A dense matrix needs every one, in order.
inline void append_entry(Index column, float value, Features& to) {
  append(to.values, value);
  if (to.sparse()) append(to.column_indices, column);
}
void end_row(Features& features);
/// Adds a whole row, of which a sparse matrix keeps what is not 0.
void append_row(std::span<const float> row, Features& to);
/// Adds a row of `from` to the last of `to`, from the column `first` on. Both are dense or sparse.
void append_entries(const Features& from, Index row, Index first, Features& to);

Features to_sparse(Features features);

/// Picks rows of a matrix [rows, width], in that order. An empty matrix stays empty.
template <class Value>
std::vector<Value> pick_rows(const std::vector<Value>& values, std::span<const Index> rows,
                             std::size_t width = 1) {
  std::vector<Value> picked;
  if (values.empty()) return picked;
  make_room(picked, rows.size() * width);
  for (const Index row : rows) {
    picked.insert(picked.end(), values.data() + row * width, values.data() + (row + 1) * width);
  }
  return picked;
}

Features pick_rows(const Features& features, std::span<const Index> rows);

/// Leaves the set only those features, which must rise.
void keep_features(std::span<const Index> columns, RowSet& set);

/// The two matrices side by side. They have as many rows, and at least one column each.
Features join_columns(Features left, Features right);

Index count_rows(const Features& features);

/// Checks a count of nodes that no rows of data bear out. Throws Error if it is far more than the
/// edges could reach.
void check_claimed_nodes(std::int64_t nodes, std::int64_t edges);

// Offsets narrow numbers to float32 without blurring a column such as 1,700,000,000 +- 30.

/// A round number near the middle of the column if float32 would blur it, and otherwise 0.
/// `values` is [rows, columns], and may hold NaN.
double choose_offset(std::span<const double> values, std::size_t columns = 1,
                     std::size_t column = 0);

/// Empties `offsets` if all are 0, which is how Dataset says that there are none.
void drop_zero_offsets(std::vector<double>& offsets);

/// Whether none of the values is infinite as a float32.
inline bool fit_in_floats(std::span<const double> values) {
  return std::ranges::none_of(values,
                              [](double value) { return std::isinf(static_cast<float>(value)); });
}

struct Narrowed {
  std::vector<float> values;
  std::vector<double> offsets;  ///< [columns], or empty if all are 0.
};

/// `values`, which is [rows, columns], less the offset of each column.
Narrowed narrow_columns(std::span<const double> values, std::size_t columns);

}  // namespace cugat
