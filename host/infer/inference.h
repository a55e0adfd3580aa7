// The two ways in which a Predictor runs a network over all of a data set. Both are exact. Each
// fills in the prediction's `logits` with what the network's head gives, and whichever of its
// embeddings and weights are wanted.
#pragma once

#include "host/batches/fixed_batches.h"
#include "host/model/network.h"

namespace cugat {

struct Inference {
  Engine& engine;
  const PreparedData& prepared;
  const Network& network;
  const PredictOptions& options;
  PassOptions pass;
  /// The most edges in a slice, unless one row has more. A device with little memory takes fewer.
  Index slice_size = 1 << 19;
};

/// Infers in one pass, or in a few over many labelled graphs. The batch of a single pass is left in
/// `kept`, for the next call on the same data. Throws OutOfMemory if a pass does not fit.
void infer_at_once(const Inference& inference, std::optional<FixedBatch>& kept,
                   Prediction& prediction);

/// Infers layer by layer, in slices of bounded size. It cannot pool, or give attention weights.
void infer_in_slices(const Inference& inference, Prediction& prediction);

}  // namespace cugat
