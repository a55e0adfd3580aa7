#pragma once

#include "kernels/base/runtime/engine.h"
#include "kernels/cpu/runtime/dispatch.h"

namespace cugat::cpu {

/// The heap, with huge pages for large blocks.
Memory host_memory();

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const CpuOptions& options, Threads from = Threads::own);

  Context context(std::byte* workspace = nullptr) const { return {threads_, workspace, from_}; }

  std::string name() const override;
  void synchronize() override {}
  void copy_to_device(void* device, const void* host, std::size_t bytes) override;
  void copy_to_host(void* host, const void* device, std::size_t bytes) override;
  void copy_on_device(void* to, const void* from, std::size_t bytes) override;
  using Engine::workspace_bytes;
  std::size_t workspace_bytes(const Operation& op) const override;
  std::size_t workspace_bytes(const Sequence& sequence) const override;
  std::size_t saved_bytes(Index targets, const Shape& shape) const override;
  using Engine::enqueue;
  void enqueue(const Operation& op, std::byte* workspace) override;
  void enqueue(std::span<const Sequence* const> sequences) override;
  bool on_cpu() const override { return true; }
  std::size_t free_bytes() const override;
  GraphPlan plan_from_host(const CooView& graph) override { return plan(graph); }

  // In graph_setup.cpp.
  Adjacency build_graph(const Coo& edges, bool both_ways, bool loops) override;
  Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) override;

  // In plan.cpp.
  Adjacency group(Index rows, Index entries, const Index* entry_rows, const Index* neighbours,
                  const Index* edge_ids) override;
  Buffer<Index> entry_rows(const Adjacency& adjacency) override;
  Work divide(const Adjacency& adjacency, Index rows, Index columns) override;
  PlanRows reserve_work(Arena& arena, Index rows, Index entries, Index longest) const override;
  Index find_outside(const Index* indices, Index count, Index limit) override;

 private:
  int threads_;
  Threads from_;
  const InstructionSet& instruction_set_;
};

}  // namespace cugat::cpu
