#include "host/data/matrices.h"

#include <algorithm>

#include "host/io/limits.h"
#include "host/io/strings.h"
#include "kernels/base/fail.h"
#include "kernels/base/graph_check.h"

namespace cugat {

Features dense_features(const Array& matrix) {
  return {.columns = matrix.columns(), .values = matrix.floats()};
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
  for (auto next = features.values.begin(); next != features.values.end();) {
    for (Index column = 0; column < features.columns; ++column, ++next) {
      if (*next == 0) continue;
      matrix.column_indices.push_back(column);
      matrix.values.push_back(*next);
    }
    matrix.row_offsets.push_back(checked_index(std::ssize(matrix.values), "non-zero features"));
  }
  return matrix;
}

Index count_rows(const Features& features) {
  if (features.sparse()) return static_cast<Index>(features.row_offsets.size() - 1);
  return features.columns == 0 ? 0
                               : static_cast<Index>(std::ssize(features.values) / features.columns);
}

void check_claimed_nodes(std::int64_t nodes, std::int64_t edges) {
  if (nodes <= 2 * edges + kMaxUnseenNodes) return;
  fail("it claims ", nodes, " nodes for ", counted(edges, "edge"), ", and the limit is ",
       kMaxUnseenNodes, " nodes with no edge or row of their own");
}

}  // namespace cugat
