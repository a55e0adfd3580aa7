// A data set's graph, prepared on the device with Thrust and cuSPARSE.
#pragma once

#include "kernels/cuda/backend.h"

namespace cugat::cuda {

/// See Engine::build_graph.
Adjacency build_graph(CudaBackend& backend, const Coo& edges, bool both_ways);
/// See Engine::multiply_patterns.
Adjacency multiply_patterns(CudaBackend& backend, const Adjacency& left, const Adjacency& right);

}  // namespace cugat::cuda
