#pragma once

#include "host/tasks/links/links.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Turns the nodes' vectors in `logits`, which it empties, into the metrics, the scores of pairs
/// and the suggestions. `given` and `links` have the held-out edges too.
void decode_links(const NetworkOutput& output, const Dataset& given, const Links& links,
                  Prediction& prediction);

/// For each of the prediction's `top_nodes`, its part if it is a held-out link, and else
/// Split::none.
std::vector<Split> parts_of_suggestions(const Dataset& dataset, const Model& model,
                                        const PredictOptions& options,
                                        const Prediction& prediction);

}  // namespace cugat
