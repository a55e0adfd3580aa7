// Turning the features of a converted folder into those that a model's encoding would have made of
// the same tables, whose categories and kinds of column may differ. Each function leaves alone a
// folder that has the model's features, or no encoding of its own.
#pragma once

#include "host/data/encoding.h"

namespace cugat {

/// `stored` is the folder's encoding, and gets the model's columns. Throws Error for a column that
/// the folder lacks, or has not kept enough of.
void recode_nodes(const Encoding& learned, Dataset& dataset, Encoding& stored);

/// `matrix` has a node for each edge. A column that it lacks stays absent, and so counts as
/// missing.
void recode_edges(const Encoding& learned, Dataset& matrix, Encoding& stored);

}  // namespace cugat
