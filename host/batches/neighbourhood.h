// The edges that a model attends over: one hop, several, or every pair of nodes.
#pragma once

#include "cugat/model.h"
#include "kernels/base/runtime/engine.h"

namespace cugat {

/// Builds those edges on the device, each row's sources rising and distinct. Throws Error before it
/// starts if the result, with its transpose if that is to follow, would not fit.
Adjacency build_neighbourhood(Engine& engine, const Coo& edges, std::span<const Index> nodes,
                              const Dataset& dataset, const Model& model, bool transposed = true);

Csr download(Backend& backend, const Adjacency& adjacency);

/// The weight of each edge under Attention::constant or Attention::gcn.
std::vector<float> fixed_weights(const Csr& graph, Attention attention);

}  // namespace cugat
