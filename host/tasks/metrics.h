// How well logits meet the labels, on the host and in full.
#pragma once

#include "host/model/preprocess/target_scale.h"

namespace cugat {

/// `logits` is [nodes, outputs] in the units of `scale`, for the nodes of `labels`, which are all
/// labelled.
Metrics evaluate(std::span<const float> logits, const Labels& labels,
                 const TargetScale& scale = {});

/// The class that every node is given, if the task is classes and the nodes truly have several.
std::optional<Index> sole_prediction(std::span<const float> logits, const Labels& labels);

}  // namespace cugat
