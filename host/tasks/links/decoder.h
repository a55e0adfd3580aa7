#pragma once

#include "host/tasks/links/links.h"
#include "host/tasks/prediction_task.h"

namespace cugat {

/// Turns the nodes' vectors in `logits`, which it empties, into the metrics, the scores of pairs
/// and the suggestions. `given` and `links` have the held-out edges too.
void decode_links(const NetworkOutput& output, const Dataset& given, const Links& links,
                  Prediction& prediction);

}  // namespace cugat
