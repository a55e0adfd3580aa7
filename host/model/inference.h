// Running a trained network over all of a data set, exactly.
#pragma once

#include "host/model/network.h"
#include "host/model/problem.h"

namespace cugat {

struct Inference {
  Engine& engine;
  const Problem& problem;
  const Network& network;
  const PredictOptions& options;
  PassOptions pass;
  /// The most edges in a slice, unless one row has more. A device with little memory takes fewer.
  Index slice_size = 1 << 19;
};

// Each fills in the prediction's `logits` with what the network's head gives, and whichever of its
// embeddings and weights are wanted.

/// In one pass, or for Level::graphs in a few. Throws OutOfMemory if that does not fit.
void infer_at_once(const Inference& inference, Prediction& prediction);
/// Layer by layer, in slices of bounded size. It gives no attention weights, and cannot pool.
void infer_in_slices(const Inference& inference, Prediction& prediction);

/// From the nodes' vectors in `logits`, which it empties, to the metrics, pairs and suggestions.
void decode_links(const Inference& inference, const Dataset& given, const Model& model,
                  Prediction& prediction);

}  // namespace cugat
