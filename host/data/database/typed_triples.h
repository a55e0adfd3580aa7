// Triples between labelled nodes, as one table with a Relation for each of their relations.
#pragma once

#include <functional>

#include "host/data/reading.h"

namespace cugat {

/// Has `settle_graph` complete flattened data. If that is of triples between labelled nodes, it
/// becomes a Database of one table. The relation of any other triples is a category of the edge.
void settle_with_relations(Reading& reading, const std::function<void(Reading&)>& settle_graph);

}  // namespace cugat
