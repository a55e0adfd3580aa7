// A small graph's plan, built on the host and sent in one copy. plan.cu builds the same one on the
// device, in dozens of launches that it must wait for one by one.
#include <algorithm>
#include <span>
#include <vector>

#include "kernels/base/runtime/arena.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"
#include "kernels/cuda/runtime/engine.h"

namespace cugat::cuda {
namespace {

Index length_of(const WorkItem& row) { return row.end - row.begin; }
Index window_of(const WorkItem& row) { return row.row / kWindowRows; }

/// A CPU's plan has one item for each row.
std::span<const WorkItem> whole_rows(const Rows& on_cpu) {
  return {on_cpu.work.items, static_cast<std::size_t>(on_cpu.work.packed)};
}

bool must_split(const Rows& on_cpu, const LaunchShape& shape) {
  return std::ranges::any_of(
      whole_rows(on_cpu), [&](const WorkItem& row) { return length_of(row) > shape.chunk_edges; });
}

/// The arrays of one direction, within the plan's one block.
struct PlanArrays {
  Index* neighbours;
  Index* edge_ids;
  Index by_length;  ///< As in WorkList.
  WorkItem* items;

  PlanArrays(Arena& arena, Index rows, Index edges)
      : neighbours(arena.take<Index>(edges)),
        edge_ids(arena.take<Index>(edges)),
        by_length(rows > kWindowRows ? rows : 0),
        items(arena.take<WorkItem>(by_length + rows)) {}
};

/// Fills `staged`, and describes its future copy at `on_device`.
Rows stage_rows(const Rows& on_cpu, Index edges, const LaunchShape& shape, const PlanArrays& staged,
                const PlanArrays& on_device) {
  std::copy_n(on_cpu.neighbours, edges, staged.neighbours);
  std::copy_n(on_cpu.edge_ids, edges, staged.edge_ids);
  const std::span items(staged.items, std::ranges::copy(whole_rows(on_cpu), staged.items).out);
  std::ranges::stable_sort(items, std::ranges::greater{}, length_of);
  const auto long_rows = static_cast<Index>(std::ranges::count_if(
      items, [&](const WorkItem& row) { return length_of(row) > shape.packed_edges; }));
  if (staged.by_length > 0) {
    std::ranges::copy(items, staged.items + staged.by_length);
    std::ranges::stable_sort(items.subspan(long_rows), {}, window_of);
  }
  return {on_device.neighbours,
          on_device.edge_ids,
          {.items = on_device.items,
           .chunks = long_rows,
           .packed = on_cpu.work.packed - long_rows,
           .block_threads = shape.block_threads,
           .by_length = staged.by_length}};
}

/// For a graph with no row to split.
GraphPlan send_plan(CudaEngine& engine, GraphView view, const LaunchShape& shape) {
  const auto lay_out = [&](Arena& arena) {
    const PlanArrays incoming(arena, view.targets, view.edges);
    return std::pair(incoming, PlanArrays(arena, view.sources, view.edges));
  };
  Arena counter;
  lay_out(counter);
  std::vector<WorkItem> image(counter.bytes() / sizeof(WorkItem));  // Aligned for every array.
  const auto block = std::make_shared<Buffer<WorkItem>>(engine.allocate<WorkItem>(image.size()));
  Arena host(image.data());
  Arena device(block->data());
  const auto staged = lay_out(host);
  const auto sent = lay_out(device);
  view.incoming = stage_rows(view.incoming, view.edges, shape, staged.first, sent.first);
  view.outgoing = stage_rows(view.outgoing, view.edges, shape, staged.second, sent.second);
  engine.copy_to_device(block->data(), image.data(), counter.bytes());
  return GraphPlan(std::make_shared<GraphPlan::Data>(GraphPlan::Data{view, false, block}));
}

}  // namespace

GraphPlan CudaEngine::plan_from_host(const CooView& graph) {
  const Index edges = checked_index(graph.edges, "edges");
  const bool small = std::max({edges, graph.sources, graph.targets}) <= kMaxHostPlanned;
  if (small) {
    const GraphPlan on_cpu = cpu_backend({.threads = 1})->plan(graph);
    const GraphView& view = on_cpu.data().view;
    const LaunchShape& shape = launch_shape(tuning_.shapes, edges);
    if (!must_split(view.incoming, shape) && !must_split(view.outgoing, shape)) {
      return send_plan(*this, view, shape);
    }
  }
  if (edges > 0 && (graph.edge_sources == nullptr || graph.edge_targets == nullptr)) {
    fail("the graph has ", edges, " edges, but its sources or targets are null");
  }
  const Buffer<Index> ends = allocate<Index>(2 * static_cast<std::size_t>(edges));
  copy_to_device(ends.data(), graph.edge_sources, edges * sizeof(Index));
  copy_to_device(ends.data() + edges, graph.edge_targets, edges * sizeof(Index));
  return plan(CooView{graph.sources, graph.targets, edges, ends.data(), ends.data() + edges});
}

}  // namespace cugat::cuda
