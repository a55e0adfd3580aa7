// The neighbour sampler as a C interface, for python/cugat/_loader/_sampler.py. Errors are reported
// as in binding.h, and a call gives only the back end and the workspace.
#pragma once

#include "python/binding/binding.h"

struct CugatSampler;

#pragma GCC visibility push(default)
extern "C" {

/// Sets `*sampler`. A row is a target. The sampler borrows `row_offsets` and `neighbours`, which
/// are in the device's memory; `host_row_offsets` is a copy of the first in the host's.
const char* cugat_sampler(const CugatCall* call, CugatSampler** sampler, int nodes,
                          const cugat::Index* host_row_offsets, const cugat::Index* row_offsets,
                          const cugat::Index* neighbours, int hops, const cugat::Index* fanout);

/// Sets `call->workspace_bytes` for a sample from `count` seeds.
const char* cugat_sample_bytes(CugatCall* call, const CugatSampler* sampler, int count);

/// Samples into the workspace, and waits for that. What a node draws depends on `key`, the node and
/// the fan-out alone. The three arrays are in the host's memory:
///   seeds   [count], at least one: nodes of the graph, which may repeat
///   starts  [5]: where these lie in the workspace, counted in indices: each seed's row, each row's
///           node, and each edge's source row, target row and entry in `neighbours`
///   totals  [2 x hops + 1]: the rows before each hop and after the last; the edges after each hop
const char* cugat_sample(const CugatCall* call, const CugatSampler* sampler, std::uint64_t key,
                         int count, const cugat::Index* seeds, std::int64_t* starts,
                         cugat::Index* totals);

void cugat_destroy_sampler(CugatSampler* sampler);
}
#pragma GCC visibility pop
