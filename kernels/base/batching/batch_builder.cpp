#include "kernels/base/batching/batch_builder.h"

#include <algorithm>
#include <bit>
#include <map>

#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

Index sum_up_to(Index a, Index b, Index limit) {
  return static_cast<Index>(std::min<std::int64_t>(std::int64_t{a} + b, limit));
}

/// kAllNeighbours if the fan-out would never bind.
Index binding_fanout(Index fanout, const SourceGraph& graph, const RowLengths& lengths) {
  if (fanout == kAllNeighbours || fanout >= lengths.longest() - (graph.loops ? 1 : 0))
    return kAllNeighbours;
  if (fanout < 0 || fanout > kMaxFanout) {
    fail("a fan-out must be from 0 to ", kMaxFanout, ", or take all neighbours, not ", fanout);
  }
  return fanout;
}

}  // namespace

RowLengths::RowLengths(std::span<const Index> row_offsets) {
  std::map<Index, Index, std::greater<>> counts;
  for (std::size_t row = 1; row < row_offsets.size(); ++row)
    ++counts[row_offsets[row] - row_offsets[row - 1]];
  for (const auto& [length, rows] : counts) runs_.push_back({length, rows});
}

Index RowLengths::most_entries(Index rows, Index limit) const {
  Index entries = 0;
  for (const Run& run : runs_) {
    const Index taken = std::min(rows, run.rows);
    entries += taken * std::min(run.length, limit);
    rows -= taken;
  }
  return entries;
}

std::size_t BatchBuilder::workspace_bytes() const {
  std::size_t most = 0;
  for (const Operation& op : operations_) most = std::max(most, engine_.workspace_bytes(op));
  return most;
}

EdgeList BatchBuilder::take_list(const SourceGraph& graph, Index targets, Index edges) {
  return {take(targets + std::int64_t{1}), take(edges), take(edges), take(edges),
          take<float>(graph.weights != nullptr ? edges : 0)};
}

Index* BatchBuilder::append(PickEdges pick, const EdgeList& list, const Index* edges_before,
                            bool keeps_distances) {
  pick.counts = take(pick.rows.capacity);
  if (pick.fanout != kAllNeighbours) pick.picks = take(pick.rows.capacity, pick.most());
  Index* edges_after = take(1);
  add(pick);
  add(Scan{pick.rows, pick.counts});
  add(ListEdges{pick, keeps_distances, list, edges_before, edges_after});
  return edges_after;
}

std::pair<EdgeList, Extent> BatchBuilder::list_rows(const SourceGraph& graph, const Index* nodes,
                                                    Extent rows, Index capacity,
                                                    bool keeps_distances) {
  const EdgeList list = take_list(graph, rows.capacity, capacity);
  return {list, {capacity, append({graph, rows, nodes}, list, nullptr, keeps_distances)}};
}

std::pair<EdgeList, Extent> BatchBuilder::list_visible(const SourceGraph& graph,
                                                       const Index* entry_rows,
                                                       const HiddenLinks& hidden) {
  const EdgeList list = take_list(graph, graph.nodes, graph.entries);
  Index* marks = take(graph.entries);
  Index* edges = take(1);
  add(MarkVisible{graph.entries, hidden, marks});
  add(Scan{{graph.entries}, marks});
  add(ListVisible{graph, entry_rows, marks, list, edges});
  return {list, {graph.entries, edges}};
}

Sample BatchBuilder::sample(const SourceGraph& graph, const RowLengths& lengths, Index* seeds,
                            Extent count, std::span<const Index> fanout, const std::uint64_t* seed,
                            const HiddenLinks& hidden) {
  // The capacities are those of the worst case, in which no node is met twice.
  Sample sample{.rows = {{std::min(count.capacity, graph.nodes)}}};
  std::vector<PickEdges> hops;
  std::vector<Index> added_edges;
  for (Index frontier = sample.rows[0].capacity, edges = 0, longest = 0;
       const Index asked : fanout) {
    const PickEdges& hop = hops.emplace_back(PickEdges{graph,
                                                       {frontier},
                                                       nullptr,
                                                       binding_fanout(asked, graph, lengths),
                                                       seed,
                                                       static_cast<std::uint32_t>(hops.size()),
                                                       hidden});
    const Index most = hop.fanout == kAllNeighbours ? lengths.longest() : hop.most();
    const Index added = lengths.most_entries(frontier, most);
    added_edges.push_back(std::min(added, graph.entries));
    edges = sum_up_to(edges, added, graph.entries);
    longest = std::max(longest, most);
    frontier = std::min({added - (graph.loops ? frontier : 0), graph.nodes, graph.entries});
    sample.rows.push_back({sum_up_to(sample.rows.back().capacity, frontier, graph.nodes)});
    sample.edges.push_back({edges});
    sample.longest.push_back(longest);
  }

  const Index rows = sample.rows.back().capacity;
  sample.nodes = take(rows);
  sample.list = take_list(graph, sample.rows[hops.empty() ? 0 : hops.size() - 1].capacity,
                          hops.empty() ? 0 : sample.edges.back().capacity);
  const std::int64_t slots = std::min<std::int64_t>(std::int64_t{rows} * 3 / 2 + 1, graph.nodes);
  NodeTable table{.bits =
                      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(slots - 1) | 1))};
  table.direct = table.size() >= graph.nodes;
  table.slots = take<NodeTable::Slot>(table.size());
  const auto number = [&](Extent extent, Index* ids, const Index* rows_before) {
    Index* rows_after = take(1);
    add(NumberNodes{extent, ids, table, sample.nodes, rows_before, rows_after});
    return rows_after;
  };

  sample.rows[0].end = number(count, seeds, nullptr);
  for (std::size_t hop = 0; hop < hops.size(); ++hop) {
    const Index* edges_before = hop > 0 ? sample.edges[hop - 1].end : nullptr;
    hops[hop].nodes = sample.nodes;
    hops[hop].rows.end = sample.rows[hop].end;
    hops[hop].rows.begin = hop > 0 ? sample.rows[hop - 1].end : nullptr;
    sample.edges[hop].end = append(hops[hop], sample.list, edges_before, false);
    sample.rows[hop + 1].end = number({added_edges[hop], sample.edges[hop].end, edges_before},
                                      sample.list.sources, sample.rows[hop].end);
  }
  return sample;
}

Rows BatchBuilder::plan_rows(const Index* offsets, const Index* neighbours, Extent rows,
                             Index entries, Index longest) {
  PlanRows op = engine_.reserve_work(arena_, rows.capacity, entries, std::min(longest, entries));
  op.rows = rows;
  op.offsets = offsets;
  add(op);
  return {neighbours, nullptr, op.list};
}

Rows BatchBuilder::group(const Index* keys, const Index* values, Extent entries, Extent rows,
                         Index longest) {
  const GroupEntries op{entries,
                        rows,
                        keys,
                        values,
                        take(rows.capacity + std::int64_t{1}),
                        take(entries.capacity),
                        take(entries.capacity)};
  add(op);
  Rows grouped = plan_rows(op.offsets, op.neighbours, rows, entries.capacity, longest);
  grouped.edge_ids = op.edge_ids;
  return grouped;
}

void BatchBuilder::mark_transpose(std::size_t first, Extent sources) {
  const auto own = operations_.begin() + static_cast<std::ptrdiff_t>(first);
  const auto numbering = std::find_if(operations_.begin(), own, [&](const Operation& op) {
    const auto* numbers = std::get_if<NumberNodes>(&op);
    return numbers != nullptr && sources.end != nullptr && numbers->rows_after == sources.end;
  });
  const auto place = numbering == own ? own : numbering + 1;
  transposes_.resize(first);
  transposes_.insert(transposes_.begin() + (place - operations_.begin()),
                     operations_.size() - first, true);
  std::rotate(place, own, operations_.end());
}

LiveGraph BatchBuilder::plan(const EdgeList& list, Extent targets, Extent sources, Extent edges,
                             Index longest, std::optional<Index> longest_outgoing) {
  LiveGraph graph{{sources.capacity, targets.capacity, edges.capacity,
                   plan_rows(list.offsets, list.sources, targets, edges.capacity, longest)},
                  sources.end,
                  targets.end,
                  edges.end};
  if (longest_outgoing) {
    const std::size_t first = operations_.size();
    graph.view.outgoing = group(list.sources, list.targets, edges, sources, *longest_outgoing);
    mark_transpose(first, sources);
  }
  return graph;
}

float* BatchBuilder::gather(std::span<const RowStore> stores, const Index* ids, Extent rows,
                            Index pitch) {
  auto* output = take<float>(rows.capacity, pitch);
  for (Index column = 0; const RowStore& store : stores) {
    const Index end = &store == &stores.back() ? pitch : column + store.columns;
    add(GatherRows{rows, ids, store, output, pitch, std::exchange(column, end), end});
  }
  return output;
}

Buffer<std::byte> run_once(Engine& engine, const std::function<void(BatchBuilder&)>& plan) {
  BatchBuilder sizing(engine, nullptr);
  plan(sizing);
  require_memory("holding the batch",
                 static_cast<double>(sizing.bytes() + sizing.workspace_bytes()),
                 engine.free_bytes());
  Buffer<std::byte> memory = engine.allocate<std::byte>(sizing.bytes());
  const Buffer<std::byte> workspace = engine.allocate<std::byte>(sizing.workspace_bytes());
  BatchBuilder builder(engine, memory.data());
  plan(builder);
  for (const Operation& op : builder.operations()) engine.enqueue(op, workspace.data());
  engine.synchronize();
  return memory;
}

}  // namespace cugat
