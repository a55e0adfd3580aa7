// The parts of the page. Each is a list of cards, which is empty where the data has nothing to
// show, and has a bounded size whatever the graph's.
#pragma once

#include "host/report/page/examples.h"

namespace cugat {

/// The row of large figures: the model's first score, beside the baselines'.
Html figures(const Report& report);
/// Every score of the model and of the baselines.
Html score_table(const Report& report);
Html importances(const Report& report);
/// For related tables, the score with each one hidden.
Html table_scores(const Report& report);

// For classes and labels.
/// ROC, and precision against recall.
Html roc_curves(const Report& report, const Examples& examples);
Html calibration_plot(const Report& report, const Examples& examples);
Html thresholds(const Report& report, const Examples& examples);
Html confusion(const Report& report, const Examples& examples);

/// For regression: predictions against the targets, residuals, and the intervals' coverage.
Html residuals(const Report& report, const Examples& examples);

Html worst_mistakes(const Report& report, const Examples& examples);
/// What is predicted, for data with nothing to compare it with.
Html predictions(const Report& report);

// For links.
Html recall_curves(const Report& report);
Html link_roc_curves(const Report& report);
Html link_distributions(const Report& report);
Html link_thresholds(const Report& report);
Html worst_link_mistakes(const Report& report);
Html suggestions(const Report& report);

// These need the attention.
/// Each direction of each relation between tables.
Html relations(const Report& report);
/// Each head's entropy against that of equal weights.
Html entropy(const Report& report);
/// One node's incoming edges, in each layer.
Html neighbourhood(const Report& report);
/// One of the labelled graphs, with its attention and any pooling weights.
Html one_graph(const Report& report);

/// Loss and the validation metric, by epoch.
Html curves(const Report& report);

}  // namespace cugat
