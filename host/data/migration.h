// Reading data as it was read for a model or a folder whose encoding has version 1 or 2.
//
// Under Encoding::old_cells, the readers take a mark of a missing value in any case, compose no
// accents, and read no trailing minus, duration or link column. They refuse no edge list for its
// shape, and find a header over text ids only in a .csv or .tsv. Under Encoding::old_split, the
// split is that of `deal_by_rows`, or for links one that may leave a node with no training edge.
#pragma once

#include <cstdint>

#include "host/data/encoding.h"

namespace cugat {

/// Completes an encoding of version 1 or 2.
void migrate_encoding(Encoding& encoding);

/// Shuffles the labelled rows, class by class, and deals them into a split, or into `folds` of
/// which `index` is the test.
void deal_by_rows(Dataset& dataset, int folds, int index, std::uint64_t seed);

/// A folder of data with no features holds two counts of its listed edges after the constant. The
/// models that need those make them again.
void drop_listed_degrees(Dataset& dataset);

}  // namespace cugat
