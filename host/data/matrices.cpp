#include "host/data/matrices.h"

#include <algorithm>

#include "host/data/offsets.h"
#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// Adds to the last row of `to`, from the column `first` on. Both are dense, or both sparse.
void append_row(const Features& from, Index row, Index first, Features& to) {
  const std::size_t width = from.columns;
  const std::size_t start = from.sparse() ? from.row_offsets[row] : row * width;
  const std::size_t end = from.sparse() ? from.row_offsets[row + 1] : start + width;
  make_room(to.values, end - start);
  to.values.insert(to.values.end(), from.cells().data() + start, from.cells().data() + end);
  for (std::size_t at = start; from.sparse() && at < end; ++at) {
    append(to.column_indices, first + from.column_indices[at]);
  }
}

void end_row(Features& features) {
  if (!features.sparse()) return;
  append(features.row_offsets, checked_index(std::ssize(features.values), "non-zero features"));
}

}  // namespace

Features dense_features(const Array& matrix) {
  return {.columns = matrix.columns(), .values = matrix.floats()};
}

void set_dense_features(const Array& matrix, Dataset& dataset) {
  const ElementType& type = matrix.type();
  if (type.bytes < 4 || (type.bytes == 4 && type.kind == ElementType::floating)) {
    dataset.features = dense_features(matrix);
    return;
  }
  Narrowed narrowed = narrow_columns(matrix.doubles(), matrix.columns());
  dataset.features = {.columns = matrix.columns(), .values = std::move(narrowed.values)};
  dataset.feature_offsets = std::move(narrowed.offsets);
}

void note_missing_features(std::int64_t missing, Dataset& dataset) {
  if (missing == 0) return;
  dataset.notes.push_back(
      text("found ", counted(missing, "missing value"), " (NaN) in the features"));
}

Features sparse_features(std::span<const Index> shape, const Array& row_offsets,
                         const Array& column_indices, const Array& values) {
  if (shape.size() != 2) fail("expected a sparse matrix of 2 dimensions, not of ", shape.size());
  const std::vector<Index> offsets = row_offsets.indices();
  const std::vector<Index> columns = column_indices.indices();
  const std::vector<float> entries = values.floats();
  if (std::ssize(offsets) - 1 != shape[0]) {
    fail("the sparse matrix claims ", shape[0], " rows, but has ", offsets.size(), " row offsets");
  }
  if (columns.size() != entries.size()) {
    fail("the sparse matrix has ", columns.size(), " indices but ", entries.size(), " values");
  }
  check_offsets(offsets, std::ssize(entries));

  Features matrix{.columns = checked_index(shape[1], "columns"), .row_offsets = {0}};
  std::vector<std::pair<Index, float>> row;
  for (Index i = 0; i < shape[0]; ++i) {
    row.clear();
    for (Index at = offsets[i]; at < offsets[i + 1]; ++at) {
      row.emplace_back(columns[at], entries[at]);
    }
    std::ranges::stable_sort(row, {}, &std::pair<Index, float>::first);
    Index previous = -1;
    for (const auto& [column, value] : row) {
      if (column < 0 || column >= matrix.columns) {
        fail("row ", i, " has column ", column, ", outside the range [0, ", matrix.columns, ")");
      }
      if (column == previous) {
        matrix.values.back() += value;
      } else {
        matrix.column_indices.push_back(previous = column);
        matrix.values.push_back(value);
      }
    }
    matrix.row_offsets.push_back(static_cast<Index>(matrix.values.size()));
  }
  return matrix;
}

Features to_sparse(Features features) {
  if (features.sparse()) return features;
  Features matrix{.columns = features.columns, .row_offsets = {0}};
  const std::span<const float> cells = features.cells();
  for (auto next = cells.begin(); next != cells.end();) {
    for (Index column = 0; column < features.columns; ++column, ++next) {
      if (*next == 0) continue;
      matrix.column_indices.push_back(column);
      matrix.values.push_back(*next);
    }
    matrix.row_offsets.push_back(checked_index(std::ssize(matrix.values), "non-zero features"));
  }
  return matrix;
}

Features pick_rows(const Features& features, std::span<const Index> rows) {
  Features picked{.columns = features.columns};
  if (features.sparse()) picked.row_offsets = {0};
  if (!features.sparse()) make_room(picked.values, rows.size() * features.columns);
  for (const Index row : rows) {
    append_row(features, row, 0, picked);
    end_row(picked);
  }
  return picked;
}

Features pick_columns(const Features& features, std::span<const Index> columns) {
  Features picked{.columns = static_cast<Index>(columns.size())};
  if (features.sparse()) picked.row_offsets = {0};
  for (Index row = 0; row < count_rows(features); ++row) {
    if (!features.sparse()) {
      const std::size_t start = static_cast<std::size_t>(row) * features.columns;
      for (const Index column : columns) append(picked.values, features.cells()[start + column]);
      continue;
    }
    for (Index at = features.row_offsets[row]; at < features.row_offsets[row + 1]; ++at) {
      const auto found = std::ranges::lower_bound(columns, features.column_indices[at]);
      if (found == columns.end() || *found != features.column_indices[at]) continue;
      append(picked.column_indices, static_cast<Index>(found - columns.begin()));
      append(picked.values, features.values[at]);
    }
    end_row(picked);
  }
  return picked;
}

Features join_columns(Features left, Features right) {
  const Index rows = count_rows(left);
  Features joined{.columns = checked_index(std::int64_t{left.columns} + right.columns, "features")};
  if (left.sparse() || right.sparse()) {
    left = to_sparse(std::move(left));
    right = to_sparse(std::move(right));
    joined.row_offsets = {0};
  }
  make_room(joined.values, left.cells().size() + right.cells().size());
  for (Index row = 0; row < rows; ++row) {
    append_row(left, row, 0, joined);
    append_row(right, row, left.columns, joined);
    end_row(joined);
  }
  return joined;
}

Index count_rows(const Features& features) {
  if (features.sparse()) return static_cast<Index>(features.row_offsets.size() - 1);
  return features.columns == 0
             ? 0
             : static_cast<Index>(std::ssize(features.cells()) / features.columns);
}

void check_claimed_nodes(std::int64_t nodes, std::int64_t edges) {
  if (nodes <= 2 * edges + kMaxUnseenNodes) return;
  fail("it claims ", nodes, " nodes for ", counted(edges, "edge"), ", and the limit is ",
       kMaxUnseenNodes, " nodes with no edge or row of their own");
}

}  // namespace cugat
