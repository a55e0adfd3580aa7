// The neighbour sampler, for python/cugat/_loader/_sampler.py. A call gives only the back end and
// the workspace.
#include <span>
#include <variant>
#include <vector>

#include "cugat/error.h"
#include "kernels/base/batching/batch_builder.h"
#include "python/binding/binding.h"

struct CugatSampler {
  cugat::SourceGraph graph;
  cugat::RowLengths lengths;
  std::vector<cugat::Index> fanout;
};

namespace {

using namespace cugat;

/// A sample's arrays in one block, and after them the scratch of its operations.
struct SampleLayout {
  BatchBuilder builder;
  std::uint64_t* key;
  Index* seeds;
  Sample sample;
  std::byte* scratch;

  SampleLayout(const Engine& engine, const CugatSampler& sampler, Index count, std::byte* block)
      : builder(engine, block),
        key(builder.take<std::uint64_t>(1)),
        seeds(builder.take(count)),
        sample(builder.sample(sampler.graph, sampler.lengths, seeds, {count}, sampler.fanout, key)),
        scratch(builder.take_bytes(builder.workspace_bytes())) {}
};

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Sets `*sampler`. A row is a target. The sampler borrows `row_offsets` and `neighbours`, which
/// are in the device's memory; `host_row_offsets` is a copy of the first in the host's.
const char* cugat_sampler(const CugatCall* /*call*/, CugatSampler** sampler, int nodes,
                          const Index* host_row_offsets, const Index* row_offsets,
                          const Index* neighbours, int hops, const Index* fanout) {
  return guarded([&] {
    const std::span offsets(host_row_offsets, static_cast<std::size_t>(nodes) + 1);
    *sampler = new CugatSampler{{nodes, offsets.back(), row_offsets, neighbours},
                                RowLengths(offsets),
                                std::vector(fanout, fanout + hops)};
  });
}

/// Sets `call->workspace_bytes` for a sample from `count` seeds.
const char* cugat_sample_bytes(CugatCall* call, const CugatSampler* sampler, int count) {
  return with_engine(call, nullptr, [&](const Engine& engine) {
    call->workspace_bytes = SampleLayout(engine, *sampler, count, nullptr).builder.bytes();
  });
}

/// Samples into the workspace, and waits for that. What a node draws depends on `key`, the node and
/// the fan-out alone. The three arrays are in the host's memory:
///   seeds   [count], at least one: nodes of the graph, which may repeat
///   starts  [5]: where these lie in the workspace, counted in indices: each seed's row, each row's
///           node, and each edge's source row, target row and entry in `neighbours`
///   totals  [2 x hops + 1]: the rows before each hop and after the last; the edges after each hop
const char* cugat_sample(const CugatCall* call, const CugatSampler* sampler, std::uint64_t key,
                         int count, const Index* seeds, std::int64_t* starts, Index* totals) {
  return with_engine(call, nullptr, [&](Engine& engine) {
    const SampleLayout layout(engine, *sampler, count, call->workspace);
    if (call->workspace_bytes < layout.builder.bytes()) throw Error("the workspace is too small");
    engine.copy_to_device(layout.key, &key, sizeof(key));
    engine.copy_to_device(layout.seeds, seeds, count * sizeof(Index));
    for (Operation op : layout.builder.operations()) {
      // The hop that first meets a node depends on the other seeds, and so on their batches.
      if (auto* pick = std::get_if<PickEdges>(&op)) pick->hop = 0;
      engine.enqueue(op, layout.scratch);
    }

    const Sample& sample = layout.sample;
    for (const Index* array : {layout.seeds, sample.nodes, sample.list.sources, sample.list.targets,
                               sample.list.entries}) {
      *starts++ = array - reinterpret_cast<const Index*>(call->workspace);
    }
    for (const Extent& rows : sample.rows) engine.copy_to_host(totals++, rows.end, sizeof(Index));
    for (const Extent& edges : sample.edges)
      engine.copy_to_host(totals++, edges.end, sizeof(Index));
  });
}

void cugat_destroy_sampler(CugatSampler* sampler) { delete sampler; }
}
#pragma GCC visibility pop
