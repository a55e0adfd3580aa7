// Moving rows between a batch and the matrices that hold all of a data set's.
#pragma once

#include <cstdint>

#include "cugat/ops.h"
#include "kernels/base/runtime/extent.h"

namespace cugat {

/// A dense matrix. A GPU's may lie in pinned host memory, with some of its rows in a cache.
struct RowStore {
  Index columns = 0;
  bool half = false;  ///< The elements are fp16, not fp32.
  const void* rows = nullptr;
  const void* cache = nullptr;
  const Index* cache_slots = nullptr;  ///< For each row, or -1. Null if there is no cache.
  /// [columns], optional: a value becomes (value - mean) x factor, and NaN becomes 0.
  const float* mean = nullptr;
  const float* factor = nullptr;
  bool on_host = false;

  template <class T>
  CUGAT_PORTABLE const T* find(Index row) const {
    const Index slot = cache_slots != nullptr ? cache_slots[row] : -1;
    return slot >= 0 ? static_cast<const T*>(cache) + std::int64_t{slot} * columns
                     : static_cast<const T*>(rows) + std::int64_t{row} * columns;
  }
};

/// Fills columns [first_column, end_column) of a batch's matrix, with zeros past the store's. A GPU
/// also zeroes the rows that are not live, since products take them in.
struct GatherRows {
  Extent rows;
  const Index* ids = nullptr;
  RowStore store;
  float* output = nullptr;  ///< [rows, pitch]
  Index pitch = 0;
  Index first_column = 0;
  Index end_column = 0;
};

/// output[*first + row] = input[row] + addend[row]
struct StoreRows {
  static constexpr int kThreads = 8;

  Extent rows;
  Index columns = 0;
  const float* input = nullptr;
  const float* addend = nullptr;  ///< Optional.
  const Index* first = nullptr;   ///< Null for 0.
  float* output = nullptr;

  CUGAT_PORTABLE Extent extent() const { return rows; }
  CUGAT_PORTABLE void visit(Index row, Turn turn) const {
    const std::int64_t from = std::int64_t{row} * columns;
    float* to = output + std::int64_t{(first != nullptr ? *first : 0) + row} * columns;
    for (Index at = turn.first; at < columns; at += turn.stride) {
      to[at] = addend != nullptr ? input[from + at] + addend[from + at] : input[from + at];
    }
  }
};

}  // namespace cugat
