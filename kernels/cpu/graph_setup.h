#pragma once

#include "kernels/cpu/backend.h"

namespace cugat::cpu {

/// See Engine::build_graph.
Adjacency build_graph(CpuBackend& backend, const Coo& edges, bool both_ways);
/// See Engine::multiply_patterns.
Adjacency multiply_patterns(CpuBackend& backend, const Adjacency& left, const Adjacency& right);

}  // namespace cugat::cpu
