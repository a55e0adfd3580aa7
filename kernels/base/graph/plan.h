// What a kernel sees of a GraphPlan.
#pragma once

#include <memory>

#include "cugat/backend.h"
#include "kernels/base/runtime/portable.h"
#include "kernels/base/runtime/row_count.h"

namespace cugat {

/// Entries [begin, end) of one row. One 16-byte load tells a thread all that it has to do.
struct alignas(16) WorkItem {
  static constexpr Index kWholeRow = -1;
  static constexpr Index kIdle = -2;  ///< Not needed by this batch; on a CPU, also a split row.

  Index row;
  Index begin;
  Index end;
  Index partial;  ///< Where a piece of a split row leaves its result, or one of the above.
};

/// The division of rows among a GPU's blocks or a CPU's threads. Every row is in it, empty or not.
struct WorkList {
  /// GPU: `chunks` items that each take a block, of which the first `partials` are pieces of split
  /// rows; `packed` short rows that each take a lane group; and `split_rows` items whose
  /// [begin, end) are the partials to merge. Each part goes longest first within windows of rows:
  /// see kWindowRows. PlanRows writes these parts in the rows' order.
  /// CPU: `chunks` pieces of long rows, then all `packed` rows, whole and in their entries' order.
  const WorkItem* items = nullptr;
  Index chunks = 0;
  Index partials = 0;
  Index packed = 0;
  Index split_rows = 0;
  int block_threads = 0;  ///< GPU only.
  /// GPU only: where in `items` the list is repeated with no windows, or 0 if it has just one. A
  /// sum over all edges takes that order, so that the size of a window decides no bit.
  Index by_length = 0;

  /// GPU only, for a list that PlanRows writes: where a walk may stop, as in RowCount.
  Index budget = 0;
  const Index* live = nullptr;

  /// CPU only: task t takes rows [task_rows[t], task_rows[t + 1]); tasks have about equal edges.
  const Index* task_rows = nullptr;
  Index tasks = 0;

  CUGAT_PORTABLE RowCount bounded(Index rows) const { return {rows, live, budget}; }
};

/// One direction of a graph.
struct Rows {
  const Index* neighbours = nullptr;  ///< The node at the other end of each entry.
  const Index* edge_ids = nullptr;    ///< Each entry's number as an edge; null if they are equal.
  WorkList work;

  CUGAT_PORTABLE Index edge(Index entry) const { return edge_ids ? edge_ids[entry] : entry; }
};

struct GraphView {
  Index sources = 0;
  Index targets = 0;
  Index edges = 0;
  Rows incoming;  ///< A row for each target.
  Rows outgoing;  ///< A row for each source: the transpose.

  CUGAT_PORTABLE RowCount source_rows() const { return outgoing.work.bounded(sources); }
  CUGAT_PORTABLE RowCount target_rows() const { return incoming.work.bounded(targets); }
};

struct GraphPlan::Data {
  GraphView view;
  bool on_cpu = false;
  std::shared_ptr<const void> storage;  ///< Keeps alive what `view` points to.
};

}  // namespace cugat
