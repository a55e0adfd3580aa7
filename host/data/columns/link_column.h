// The column of an edge table that says whether each row is a link.
#pragma once

#include "host/data/columns/edge_cells.h"
#include "host/data/read_options.h"

namespace cugat {

/// The one that an option or the earlier encoding names, or one called `label`; null if there is
/// none. Throws Error if another column of zeros and ones could be it.
Column* find_link_column(EdgeCells& cells, const ReadOptions& options, const Encoding& earlier,
                         Encoding& encoding);

/// Moves the rows that it marks 0 from the edges to Dataset::unlinked, and drops those that it
/// leaves empty.
void take_unlinked_rows(Column& marks, const ReadOptions& options, EdgeCells& cells,
                        Dataset& dataset);

}  // namespace cugat
