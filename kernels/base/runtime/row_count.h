#pragma once

#include "cugat/graph.h"
#include "kernels/base/runtime/portable.h"

namespace cugat {

/// The rows of an operation's arrays. In a batch that is made on a GPU, only the device knows how
/// many are live. Kernels then stop at `computed()`, and the rows past it hold anything, even NaN.
/// The CPU is always given exact counts.
struct RowCount {
  Index capacity = 0;
  /// Rows that are computed even if fewer are live, as cuBLAS must be told a size beforehand. Those
  /// that are not live get finite values and a gradient of zero.
  Index budget = 0;
  const Index* live = nullptr;  ///< Null if all are.

  RowCount() = default;
  CUGAT_PORTABLE RowCount(Index rows) : capacity(rows), budget(rows) {}
  CUGAT_PORTABLE RowCount(Index rows, const Index* live_rows, Index budget_rows)
      : capacity(rows),
        budget(live_rows != nullptr ? smaller(budget_rows, rows) : rows),
        live(live_rows) {}

  /// The capacity, for sizes and grids.
  CUGAT_PORTABLE operator Index() const { return capacity; }
  /// The live rows or the budget, whichever is more. It reads device memory.
  CUGAT_PORTABLE Index computed() const {
    return live != nullptr ? larger(*live, budget) : capacity;
  }
};

}  // namespace cugat
