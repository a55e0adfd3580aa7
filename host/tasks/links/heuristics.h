#pragma once

#include "cugat/fit.h"
#include "host/tasks/links/links.h"

namespace cugat {

/// Common neighbours and Adamic-Adar, from the training edges, on the pairs that score a model. In
/// a two-sided graph they count paths of three edges, as two nodes there share no neighbour. Empty
/// if no link between seen nodes is held out. `by_id` is Model::draws_by_id.
std::vector<Baseline> link_heuristics(const Dataset& dataset, const Links& links, bool by_id);

}  // namespace cugat
