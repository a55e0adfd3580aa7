#include "kernels/base/graph/graph_check.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

struct PlanStorage {
  std::shared_ptr<const Topology> topology;
  Work incoming;
  Work outgoing;
};

Rows rows_of(const Adjacency& adjacency, const Work& work) {
  return {adjacency.neighbours.data(), adjacency.edge_ids.data(), work.list};
}

template <class View>
Index checked_edges(const View& graph) {
  checked_index(graph.sources, "sources");
  checked_index(graph.targets, "targets");
  return checked_index(graph.edges, "edges");
}

}  // namespace

const GraphPlan::Data& GraphPlan::data() const {
  if (!data_) fail("the graph plan is empty; build it with Backend::plan");
  return *data_;
}
Index GraphPlan::sources() const { return data().view.sources; }
Index GraphPlan::targets() const { return data().view.targets; }
Index GraphPlan::edges() const { return data().view.edges; }

void Engine::check_range(const Index* indices, Index count, Index limit, const char* role) {
  if (count == 0) return;
  if (indices == nullptr) fail("the graph has ", count, " edges, but its ", role, "s are null");
  const Index edge = find_outside(indices, count, limit);
  if (edge < count) fail_index(role, edge, download(indices + edge, 1).front(), limit);
}

Adjacency Engine::checked_incoming(const CooView& graph) {
  const Index edges = checked_edges(graph);
  check_range(graph.edge_sources, edges, graph.sources, "source");
  check_range(graph.edge_targets, edges, graph.targets, "target");
  Adjacency incoming = group(graph.targets, edges, graph.edge_targets, graph.edge_sources, nullptr);
  incoming.columns = graph.sources;
  return incoming;
}

GraphPlan Engine::plan(const CooView& graph) {
  return plan_prefix(make_topology(checked_incoming(graph), true), graph.targets, graph.sources);
}

// The rows are stored and divided by their places. Only the work items then name their nodes.
GraphPlan Engine::plan_in_order(const CooView& graph, const std::vector<Index>& order) {
  const auto nodes = static_cast<Index>(order.size());
  if (graph.sources != nodes || graph.targets != nodes) {
    fail("an order of ", nodes, " nodes does not fit a graph of ", graph.sources, " sources and ",
         graph.targets, " targets");
  }
  const Buffer<Index> node_at = upload(order), place_of = upload(places_in(order));
  const auto by_place = [&](const Adjacency& given) {
    const Buffer<Index> rows = entry_rows(given);
    enqueue(LookUp{given.entries(), place_of.data(), rows.data(), rows.data()}, nullptr);
    Adjacency moved =
        group(nodes, given.entries(), rows.data(), given.neighbours.data(), given.edge_ids.data());
    moved.columns = nodes;
    synchronize();
    return moved;
  };
  const auto work_of = [&](const Adjacency& moved) {
    Work work = divide(moved, nodes, nodes);
    static_assert(offsetof(WorkItem, row) == 0);
    auto* rows = reinterpret_cast<Index*>(work.items.data());
    enqueue(LookUp{checked_index(static_cast<std::int64_t>(work.items.size()), "work items"),
                   node_at.data(), rows, rows, sizeof(WorkItem) / sizeof(Index)},
            nullptr);
    return work;
  };

  std::shared_ptr<const Topology> topology = make_topology(checked_incoming(graph), true);
  topology = std::make_shared<Topology>(
      Topology{by_place(topology->incoming), by_place(*topology->outgoing)});
  const auto storage = std::make_shared<PlanStorage>(
      PlanStorage{topology, work_of(topology->incoming), work_of(*topology->outgoing)});
  const GraphView view{nodes, nodes, topology->incoming.entries(),
                       rows_of(topology->incoming, storage->incoming),
                       rows_of(*topology->outgoing, storage->outgoing)};
  synchronize();
  return GraphPlan(std::make_shared<GraphPlan::Data>(GraphPlan::Data{view, on_cpu(), storage}));
}

GraphPlan Engine::plan(const CsrView& graph) {
  const Index edges = checked_edges(graph);
  if (graph.row_offsets == nullptr) fail("the graph's row offsets are null");
  const auto offsets = download(graph.row_offsets, static_cast<std::size_t>(graph.targets) + 1);
  check_offsets(offsets, edges);
  check_range(graph.edge_sources, edges, graph.sources, "source");
  Adjacency incoming{graph.sources, upload(offsets), allocate<Index>(edges)};
  copy_on_device(incoming.neighbours.data(), graph.edge_sources, edges * sizeof(Index));
  return plan_prefix(make_topology(std::move(incoming), true), graph.targets, graph.sources);
}

std::shared_ptr<const Topology> Engine::make_topology(Adjacency incoming, bool transpose) {
  auto topology = std::make_shared<Topology>();
  if (transpose) {
    const Buffer<Index> targets = entry_rows(incoming);
    topology->outgoing = group(incoming.columns, incoming.entries(), incoming.neighbours.data(),
                               targets.data(), incoming.edge_ids.data());
    topology->outgoing->columns = incoming.rows();
  }
  topology->incoming = std::move(incoming);
  return topology;
}

GraphPlan Engine::plan_prefix(const std::shared_ptr<const Topology>& topology, Index targets,
                              Index sources) {
  const Adjacency& incoming = topology->incoming;
  auto storage = std::make_shared<PlanStorage>();
  storage->topology = topology;
  storage->incoming = divide(incoming, targets, incoming.columns);
  GraphView view{.sources = sources,
                 .targets = targets,
                 .edges = download(incoming.row_offsets.data() + targets, 1).front(),
                 .incoming = rows_of(incoming, storage->incoming)};
  if (topology->outgoing) {
    storage->outgoing = divide(*topology->outgoing, sources, targets);
    view.outgoing = rows_of(*topology->outgoing, storage->outgoing);
  }
  synchronize();
  return GraphPlan(std::make_shared<GraphPlan::Data>(GraphPlan::Data{view, on_cpu(), storage}));
}

}  // namespace cugat
