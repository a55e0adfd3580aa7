// Splitting the labelled nodes or graphs. Each function needs a valid data set.
#pragma once

#include <string>

#include "host/data/encoding.h"

namespace cugat {

/// Draws 60/20/20 of the nodes or 80/10/10 of the graphs. With `folds` it tests on the fold
/// `index`, and validates on a fifth of the other nodes or a tenth of the other graphs.
///
/// A part follows from the id and the seed, and equal graphs share one. `same` is the encoding of
/// an earlier draw of this split, or null. What a later one needs goes into `encoding`.
void draw_split(Dataset& dataset, int folds, int index, std::uint64_t seed, const Encoding* same,
                Encoding& encoding);

void remove_unlabelled_from_split(Dataset& dataset);

/// Of the ids and their parts, in the order of the rows.
std::string digest_of_split(const Dataset& dataset);

}  // namespace cugat
