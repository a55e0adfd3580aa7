// A graph whose sizes only the device knows, and the operations that plan it there.
#pragma once

#include "kernels/base/graph/plan.h"
#include "kernels/base/runtime/extent.h"

namespace cugat {

/// `view` has the capacities as its sizes. On a GPU, the rows that are not live are empty. The CPU
/// must be given `fitted()`.
struct LiveGraph {
  GraphView view;
  const Index* live_sources = nullptr;  ///< Each is null if the view's size is exact.
  const Index* live_targets = nullptr;
  const Index* live_edges = nullptr;

  /// Reads the sizes, which must be in host memory.
  LiveGraph fitted() const {
    GraphView exact = view;
    if (live_sources != nullptr) exact.outgoing.work.packed = exact.sources = *live_sources;
    if (live_targets != nullptr) exact.incoming.work.packed = exact.targets = *live_targets;
    if (live_edges != nullptr) exact.edges = *live_edges;
    return {exact};
  }
};

/// Sorts entries into rows by their keys, keeping their order within a row.
struct GroupEntries {
  static constexpr bool kUsesWorkspace = true;

  Extent entries;
  Extent rows;
  const Index* keys = nullptr;    ///< [entries]
  const Index* values = nullptr;  ///< [entries]
  Index* offsets = nullptr;       ///< [rows + 1]
  Index* neighbours = nullptr;    ///< [entries]: the values, sorted.
  Index* edge_ids = nullptr;      ///< [entries]: where each came from.
};

/// Writes a WorkList whose counts were fixed beforehand, by Engine::reserve_work.
struct PlanRows {
  Extent rows;
  const Index* offsets = nullptr;
  WorkList list;
  WorkItem* items = nullptr;   ///< These two are the list's.
  Index* task_rows = nullptr;  ///< CPU only.
  Index packed_edges = 0;      ///< GPU only: as in LaunchShape.
  Index chunk_edges = 0;
};

}  // namespace cugat
