// Features and edges from the arrays that NumPy and SciPy save.
#pragma once

#include <cstdint>
#include <span>

#include "cugat/dataset.h"
#include "host/io/array.h"

namespace cugat {

Features dense_features(const Array& matrix);

/// SciPy allows any order within a row, and adds up repeats; the result has neither.
Features sparse_features(std::span<const Index> shape, const Array& row_offsets,
                         const Array& column_indices, const Array& values);

Features to_sparse(Features features);

Index count_rows(const Features& features);

/// For a count of nodes that no rows of data bear out: throws Error if it is far more than the
/// edges could reach.
void check_claimed_nodes(std::int64_t nodes, std::int64_t edges);

}  // namespace cugat
