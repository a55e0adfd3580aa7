// How a plan cuts a long row into pieces, and where its work list keeps them.
#pragma once

#include "kernels/base/graph/plan.h"

namespace cugat::cpu {

/// A row of more edges is split. A piece then takes long enough that merging it costs nothing.
inline constexpr Index kPieceEdges = 4096;

CUGAT_PORTABLE Index pieces_in(const WorkItem& row) {
  return row.end - row.begin > kPieceEdges ? (row.end - row.begin - 1) / kPieceEdges + 1 : 0;
}

/// If the row is long, marks it and adds its pieces to a list of `listed`. Returns the new length.
CUGAT_PORTABLE Index split_if_long(WorkItem& row, WorkItem* list, Index listed) {
  const Index count = pieces_in(row);
  if (count > 0) row.partial = WorkItem::kIdle;
  const auto cut = [&](std::int64_t piece) {
    return row.begin + static_cast<Index>((row.end - row.begin) * piece / count);
  };
  for (Index piece = 0; piece < count; ++piece)
    list[listed + piece] = {row.row, cut(piece), cut(piece + 1), listed + piece};
  return listed + count;
}

CUGAT_PORTABLE bool is_split(const WorkItem& item) { return item.partial == WorkItem::kIdle; }
CUGAT_PORTABLE bool is_piece(const WorkItem& item) { return item.partial >= 0; }

/// An item for each row, split or not.
CUGAT_PORTABLE const WorkItem* whole_rows(const WorkList& work) { return work.items + work.chunks; }

/// The row that holds a piece. It is found by its entries, since a plan may reorder the rows.
CUGAT_PORTABLE WorkItem whole_row_of(const WorkList& work, const WorkItem& piece) {
  Index low = 0;
  for (Index high = work.packed - 1; low < high;) {
    const Index middle = low + (high - low) / 2;
    if (whole_rows(work)[middle].end <= piece.begin) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return whole_rows(work)[low];
}

}  // namespace cugat::cpu
