// The parts of the report. Each is a list of cards, and has a bounded size whatever the graph's.
#pragma once

#include "host/report/page/html.h"
#include "host/report/page/report.h"

namespace cugat {

/// Loss and the validation metric, by epoch. Empty if nothing was trained.
Html curves(const Report& report);
/// Predictions against the labels, in the form that suits the task.
Html outcomes(const Report& report);
/// The same for links: the ranking beside the heuristics', the scores, and a few suggestions.
Html link_outcomes(const Report& report);

// These need the attention.

/// Each head's entropy against that of equal weights.
Html entropy(const Report& report);
/// One node's incoming edges, in each layer.
Html neighbourhood(const Report& report);
/// One of the labelled graphs, with its attention and any pooling weights.
Html one_graph(const Report& report);

}  // namespace cugat
