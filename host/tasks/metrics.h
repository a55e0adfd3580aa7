// All the metrics of logits against labels, computed on the host.
#pragma once

#include "host/model/preprocess/target_scale.h"

namespace cugat {

/// `logits` is [items, outputs] in the units of `scale`, for the items of `labels`, which are all
/// labelled.
Metrics evaluate(std::span<const float> logits, const Labels& labels,
                 const TargetScale& scale = {});

/// The class that every item is given, if the task is classes and the items truly have several.
std::optional<Index> sole_prediction(std::span<const float> logits, const Labels& labels);

}  // namespace cugat
