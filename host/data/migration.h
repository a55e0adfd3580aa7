// Reading data as it was read for a model or a folder whose encoding has version 1 or 2.
//
// Under Encoding::old_cells, the readers take a mark of a missing value in any case, compose no
// accents, and read no trailing minus, duration or link column. They refuse no edge list for its
// shape, and find a header over text ids only in a .csv or .tsv. Under Encoding::old_split, the
// split shuffles the rows class by class, or for links may leave a node with no training edge.
#pragma once

#include "host/data/reading.h"
#include "host/data/splits/splits.h"

namespace cugat {

/// Completes an encoding of version 1 or 2.
void migrate_encoding(Encoding& encoding);

/// Draws the split that `old`, the encoding of a model or a folder, had, if the request is for
/// that. Returns whether it did. An old model of nodes may read the training labels, so it gets its
/// own kind of split on any data, unless the seed is named again.
bool redraw_old_split(const SplitRequest& request, const Encoding& old, Reading& reading);

/// Whether the model of `earlier` was trained on this very data under an old drawn split.
bool has_old_split_of(const Dataset& dataset, const Encoding& earlier);

/// Drops the two counts of listed edges that an old folder of data with no features holds after the
/// constant. The models that need those make them again.
void drop_listed_degrees(NodeSet& nodes);

}  // namespace cugat
