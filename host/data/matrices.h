// Features and edges from the arrays that NumPy and SciPy save.
#pragma once

#include <cstdint>
#include <span>

#include "cugat/dataset.h"
#include "host/io/array.h"
#include "host/io/limits.h"

namespace cugat {

Features dense_features(const Array& matrix);

/// Sets the features, and their offsets where float32 would blur the matrix.
void set_dense_features(const Array& matrix, Dataset& dataset);

void note_missing_features(std::int64_t missing, Dataset& dataset);

/// SciPy allows any order within a row, and adds up repeats; the result has neither.
Features sparse_features(std::span<const Index> shape, const Array& row_offsets,
                         const Array& column_indices, const Array& values);

Features to_sparse(Features features);

/// Those rows of a matrix [rows, width], in that order. An empty matrix stays empty.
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

/// Those columns, which must rise.
Features pick_columns(const Features& features, std::span<const Index> columns);

/// The two matrices side by side. They have as many rows, and at least one column each.
Features join_columns(Features left, Features right);

Index count_rows(const Features& features);

/// For a count of nodes that no rows of data bear out: throws Error if it is far more than the
/// edges could reach.
void check_claimed_nodes(std::int64_t nodes, std::int64_t edges);

}  // namespace cugat
