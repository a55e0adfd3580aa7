// What the CPU and CUDA back ends have in common: argument checks, and how a plan is put together
// from a few primitives that each provides.
#pragma once

#include <memory>
#include <optional>

#include "cugat/backend.h"
#include "kernels/base/graph_ops.h"
#include "kernels/base/plan.h"

namespace cugat {

/// Edges grouped into rows, in a back end's memory.
struct Adjacency {
  Index columns = 0;          ///< Neighbours are less than this.
  Buffer<Index> row_offsets;  ///< [rows + 1]
  Buffer<Index> neighbours;   ///< [entries]
  Buffer<Index> edge_ids;     ///< [entries], or empty if entry k is edge k.

  Index rows() const { return static_cast<Index>(row_offsets.size() - 1); }
  Index entries() const { return static_cast<Index>(neighbours.size()); }
};

/// A graph and, if gradients are to flow through it, its transpose.
struct Topology {
  Adjacency incoming;
  std::optional<Adjacency> outgoing;
};

struct Work {
  WorkList list;
  Buffer<WorkItem> items;
  Buffer<Index> task_rows;
};

/// Throws Error unless the kernels can launch this shape.
void check_shape(const Shape& shape);

class DeviceBackend : public Backend {
 public:
  GraphPlan plan(const CooView& graph) final;
  GraphPlan plan(const CsrView& graph) final;

  void run(const GraphPlan& graph, const AttentionForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AttentionBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeLogitsForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeLogitsBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const SoftmaxForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const SoftmaxBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AggregateForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AggregateBackward& args, Workspace workspace) final;

  std::shared_ptr<const Topology> make_topology(Adjacency incoming, bool transpose);

  /// A plan for the edges into the first `targets` nodes, which must all come from the first
  /// `sources`. It shares the topology's arrays.
  GraphPlan plan_prefix(const std::shared_ptr<const Topology>& topology, Index targets,
                        Index sources);

  /// Runs an operation without checking it.
  virtual void enqueue(const GraphView& graph, const GraphOp& op, std::byte* workspace) = 0;
  virtual bool on_cpu() const = 0;
  virtual std::size_t free_bytes() const = 0;

 protected:
  using Backend::Backend;

  /// Sorts entries by row, keeping their order within a row. Entry k is edge `edge_ids[k]`, or edge
  /// k if that is null.
  virtual Adjacency group(Index rows, Index entries, const Index* entry_rows,
                          const Index* neighbours, const Index* edge_ids) = 0;
  /// The row of each entry.
  virtual Buffer<Index> entry_rows(const Adjacency& adjacency) = 0;
  /// Divides the first `rows` rows into work, leaving out neighbours from `columns` up. If that
  /// leaves any out, neighbours must rise within each row.
  virtual Work divide(const Adjacency& adjacency, Index rows, Index columns) = 0;
  /// The position of the first index outside [0, limit), or `count`.
  virtual Index find_outside(const Index* indices, Index count, Index limit) = 0;
  virtual void copy_on_device(void* to, const void* from, std::size_t bytes) = 0;

 private:
  void check_range(const Index* indices, Index count, Index limit, const char* role);
  void submit(const GraphPlan& graph, const Shape& shape, const GraphOp& op, Workspace workspace);
};

}  // namespace cugat
