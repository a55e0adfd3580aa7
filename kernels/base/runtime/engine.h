// The one interface of a back end. Models and the trainer are written against it, and the CPU and
// CUDA each implement it. The public Backend is a facade over it, which checks its arguments.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cugat/backend.h"
#include "cugat/execution.h"
#include "kernels/base/runtime/arena.h"
#include "kernels/base/runtime/operations.h"
#include "kernels/base/runtime/tuning.h"

namespace cugat {

/// Edges grouped into rows, in an engine's memory.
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

/// A WorkList with the arrays that it points to.
struct Work {
  WorkList list;
  Buffer<WorkItem> items;
  Buffer<Index> task_rows;
};

/// An operation in its place among others.
struct Step {
  Operation op;
  std::byte* workspace = nullptr;
  std::string range;  ///< What a profiler shows it under.
};
using Sequence = std::vector<Step>;

/// The most sequences that one launch serves.
inline constexpr std::size_t kMaxModels = 32;

/// Of a captured CUDA graph.
struct GraphSize {
  int nodes = 0;
  int longest_chain = 0;  ///< Of nodes that each wait for the one before.
};

/// Throws Error unless the kernels can launch this shape.
void check_shape(const Shape& shape);

class Engine : public Backend {
 public:
  virtual bool on_cpu() const = 0;
  virtual Tuning tuning() const { return {}; }
  virtual std::size_t free_bytes() const = 0;
  /// Host memory that operations can also read and write, if more slowly.
  virtual Buffer<std::byte> allocate_on_host(std::size_t bytes) const {
    return allocate<std::byte>(bytes);
  }

  // ---- Running operations ----

  virtual std::size_t workspace_bytes(const Operation& op) const = 0;
  /// Runs an operation without checking it.
  virtual void enqueue(const Operation& op, std::byte* workspace) = 0;
  /// What each step of the sequence needs, which may be more than any needs alone.
  virtual std::size_t workspace_bytes(const Sequence& sequence) const;
  /// Runs up to kMaxModels sequences, none of which writes what another uses. One launch may serve
  /// them all. Where a step reads the rows that the one before it wrote, a launch may also take a
  /// row through both before it starts on another: the second may not overwrite the first's arrays.
  virtual void enqueue(std::span<const Sequence* const> sequences);
  void enqueue(const Sequence& sequence) { enqueue(std::array{&sequence}); }
  /// Whether each of its launches could serve other sequences too. Its pointers may be null.
  virtual bool can_share(const Sequence& /*sequence*/) { return false; }
  /// Whether a library does some of its work, and so needs a RowCount::budget.
  virtual bool needs_budget(const Sequence& /*sequence*/) const { return false; }

  /// Gives a function that enqueues what `work` does, as one CUDA graph. Work like it must have run
  /// before, so that libraries have loaded and allocated.
  virtual std::function<void()> capture(std::function<void()> work) { return work; }
  /// On a GPU it runs `work` once. Then it captures it, unless `eager`.
  std::function<void()> record(std::function<void()> work, bool eager);
  /// The captured graphs that are still alive.
  virtual std::vector<GraphSize> captured() const { return {}; }
  /// Brackets the launches of `work` with a named range, for profilers.
  virtual void annotate(const char* /*name*/, const std::function<void()>& work) { work(); }
  /// What is enqueued here from now on follows what has been enqueued on `other`, an engine of the
  /// same kind. Within `record`, that is how a graph forks and joins.
  virtual void follow(Engine& /*other*/) {}
  /// Room for the work list of any graph within these sizes, and the operation that writes it.
  virtual PlanRows reserve_work(Arena& arena, Index rows, Index entries, Index longest) const = 0;

  // ---- Preparing graphs. These allocate, and wait for their work. ----

  /// Rows of rising, distinct sources. With `loops`, each node is also its own source. The indices
  /// must be in range.
  virtual Adjacency build_graph(const Coo& edges, bool both_ways, bool loops) = 0;
  /// The pattern of left x right, in the same form.
  virtual Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) = 0;
  /// The row of each entry.
  virtual Buffer<Index> entry_rows(const Adjacency& adjacency) = 0;

  std::shared_ptr<const Topology> make_topology(Adjacency incoming, bool transpose);
  /// A plan for the edges into the first `targets` nodes, which must all come from the first
  /// `sources`. It shares the topology's arrays.
  GraphPlan plan_prefix(const std::shared_ptr<const Topology>& topology, Index targets,
                        Index sources);
  /// A plan that takes its rows in this order of the nodes, which are both the sources and the
  /// targets. Nodes and edges keep their numbers, and each row the order of its edges.
  GraphPlan plan_in_order(const CooView& graph, const std::vector<Index>& order);

  // ---- The facade, in facade.cpp and plan.cpp ----

  GraphPlan plan(const CooView& graph) final;
  GraphPlan plan(const CsrView& graph) final;
  std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape) const final;
  std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape,
                              Index edge_features) const final;
  void run(const GraphPlan& graph, const AttentionForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AttentionBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeLogitsForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeLogitsBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const SoftmaxForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const SoftmaxBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AggregateForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const AggregateBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeScoresForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const EdgeScoresBackward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const DynamicAttentionForward& args, Workspace workspace) final;
  void run(const GraphPlan& graph, const DynamicAttentionBackward& args, Workspace workspace) final;

 protected:
  using Backend::Backend;

  /// Sorts entries by row, keeping their order within a row. Entry k is edge `edge_ids[k]`, or edge
  /// k if that is null.
  virtual Adjacency group(Index rows, Index entries, const Index* entry_rows,
                          const Index* neighbours, const Index* edge_ids) = 0;
  /// Divides the first `rows` rows into work, leaving out neighbours from `columns` up. If that
  /// leaves any out, neighbours must rise within each row.
  virtual Work divide(const Adjacency& adjacency, Index rows, Index columns) = 0;
  /// The position of the first index outside [0, limit), or `count`.
  virtual Index find_outside(const Index* indices, Index count, Index limit) = 0;
  virtual void copy_on_device(void* to, const void* from, std::size_t bytes) = 0;

 private:
  Adjacency checked_incoming(const CooView& graph);
  void check_range(const Index* indices, Index count, Index limit, const char* role);
  void submit(const GraphPlan& graph, const Shape& shape, const Operation& op, Workspace workspace);
  template <class Args>
  void submit(const GraphPlan& graph, const Args& args, Workspace workspace);
};

/// Each has its own stream. `memory` may be null, as in CpuOptions and CudaOptions.
std::unique_ptr<Engine> cpu_engine(const Execution& execution, const Memory& memory = {});
std::unique_ptr<Engine> cuda_engine(const Execution& execution, const Memory& memory = {});

}  // namespace cugat
