// Running each member of a model in turn.
#pragma once

#include "host/infer/inference.h"

namespace cugat {

/// Calls `infer` with each member's parameters, and gives `prediction` the mean of their logits.
/// All else in it is the first member's, whose parameters are those of `first`.
void infer_members(const Inference& first, const Model& model, Prediction& prediction,
                   const std::function<void(const Inference&, Prediction&)>& infer);

}  // namespace cugat
