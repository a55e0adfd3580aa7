#include "host/data/matrices.h"

#include "kernels/base/graph/graph_check.h"
#include "kernels/base/runtime/limits.h"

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

Features empty_matrix(Index columns, bool sparse) {
  return {.columns = columns, .row_offsets = std::vector<Index>(sparse ? 1 : 0)};
}

void end_row(Features& features) {
  if (!features.sparse()) return;
  append(features.row_offsets, checked_index(std::ssize(features.values), "non-zero features"));
}

void append_row(std::span<const float> row, Features& to) {
  for (Index column = 0; column < to.columns; ++column) {
    if (!to.sparse() || row[column] != 0) append_entry(column, row[column], to);
  }
  end_row(to);
}

void append_entries(const Features& from, Index row, Index first, Features& to) {
  for_each_in_row(from, row,
                  [&](Index column, float value) { append_entry(first + column, value, to); });
}

Features dense_features(const Array& matrix) {
  return {.columns = matrix.columns(), .values = matrix.floats()};
}

void set_dense_features(const Array& matrix, RowSet& set) {
  const ElementType& type = matrix.type();
  if (type.bytes > 4 || (type.bytes == 4 && type.kind != ElementType::floating))
    return set_dense_features(matrix.doubles(), matrix.columns(), set);
  set.features = dense_features(matrix);
}

void set_dense_features(std::span<const double> values, Index columns, RowSet& set) {
  Narrowed narrowed = narrow_columns(values, columns);
  set.features = {.columns = columns, .values = std::move(narrowed.values)};
  set.feature_offsets = std::move(narrowed.offsets);
}

std::int64_t count_missing(std::span<const float> values) {
  return std::ranges::count_if(values, [](float value) { return std::isnan(value); });
}

void note_missing_features(std::int64_t missing, Notes notes) {
  if (missing == 0) return;
  note(notes, "found ", counted(missing, "missing value"), " (NaN) in the features");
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

  Features matrix = empty_matrix(checked_index(shape[1], "columns"), /*sparse=*/true);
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
    end_row(matrix);
  }
  return matrix;
}

Features to_sparse(Features features) {
  if (features.sparse()) return features;
  Features matrix = empty_matrix(features.columns, /*sparse=*/true);
  for (std::span rest = features.cells(); !rest.empty(); rest = rest.subspan(features.columns))
    append_row(rest, matrix);
  return matrix;
}

Features pick_rows(const Features& features, std::span<const Index> rows) {
  Features picked = empty_matrix(features.columns, features.sparse());
  if (!features.sparse()) make_room(picked.values, rows.size() * features.columns);
  for (const Index row : rows) {
    append_entries(features, row, 0, picked);
    end_row(picked);
  }
  return picked;
}

void keep_features(std::span<const Index> columns, RowSet& set) {
  std::vector<Index> places(set.features.columns, -1);
  Features kept = empty_matrix(0, set.features.sparse());
  for (const Index column : columns) places[column] = kept.columns++;
  for (Index row = 0; row < count_rows(set.features); ++row) {
    for_each_in_row(set.features, row, [&](Index column, float value) {
      if (places[column] >= 0) append_entry(places[column], value, kept);
    });
    end_row(kept);
  }
  set.features = std::move(kept);
  set.feature_names = pick_rows(set.feature_names, columns);
  set.feature_offsets = pick_rows(set.feature_offsets, columns);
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
    append_entries(left, row, 0, joined);
    append_entries(right, row, left.columns, joined);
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
