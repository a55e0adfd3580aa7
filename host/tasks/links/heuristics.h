#pragma once

#include "cugat/fit.h"
#include "host/tasks/links/links.h"

namespace cugat {

/// What a user could work out by hand from the training links, on the pairs and the lists that
/// judge a model. Empty if no link between seen nodes is held out. `by_id` is Model::draws_by_id.
///
/// Common neighbours and Adamic-Adar count paths of three links in a two-sided graph, where two
/// nodes share no neighbour, and item-kNN joins them there. Popularity is a node's links, and with
/// times also those among the newest twentieth. Popularity breaks the ties in every list.
std::vector<Baseline> link_heuristics(const Dataset& dataset, const Links& links, bool by_id);

}  // namespace cugat
