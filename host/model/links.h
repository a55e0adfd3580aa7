// A data set's edges as links to learn from and to be judged on.
#pragma once

#include <span>
#include <vector>

#include "cugat/model.h"

namespace cugat {

/// Held-out links, then as many pairs that no edge joins, or all that could be found.
struct JudgedPairs {
  Coo pairs;
  Index links = 0;
};

/// For Split::validation or ::test. The pairs follow from the data alone, not from a run's seed.
JudgedPairs judged_pairs(const Dataset& dataset, bool directed, Split split);

/// The figures that follow from the order of the scores. The first `links` are of links.
Metrics rank_metrics(std::span<const float> scores, Index links);

}  // namespace cugat
