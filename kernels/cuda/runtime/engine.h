#pragma once

#include "kernels/base/runtime/engine.h"
#include "kernels/cuda/runtime/runtime.h"
#include "kernels/cuda/runtime/tuning.h"

namespace cugat::cuda {

class CapturedGraph;

/// cudaMalloc and cudaFree. Exhaustion throws an Error with the bytes needed and the bytes free.
Memory device_memory();

/// Over a borrowed stream it is cheap to make, and holds nothing until an operation needs it.
class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(const CudaOptions& options, const Tuning& tuning = {},
                      const Execution& execution = {});

  cudaStream_t stream() const { return stream_; }
  const Execution& execution() const { return execution_; }
  /// A model's counters for merge_grid, which are zero between launches. Its first call allocates.
  unsigned* tickets(std::size_t model);
  /// By cuBLAS, in multiply.cpp. It is slow to start, so only the first call starts it.
  void multiply(const Multiply& op);
  /// The same in several calls, none with a matrix that spans over `max_elements`. That must be at
  /// least each of the product's sizes.
  void multiply_in_slices(const Multiply& op, Index max_elements);
  /// Runs an empty kernel and waits for it. Throws Error, saying why, if the GPU cannot. In
  /// probe.cu.
  void probe();

  Tuning tuning() const override { return tuning_; }
  std::string name() const override;
  bool on_cpu() const override { return false; }
  std::size_t free_bytes() const override;
  Buffer<std::byte> allocate_on_host(std::size_t bytes) const override;
  void synchronize() override;
  void copy_to_device(void* device, const void* host, std::size_t bytes) override;
  void copy_to_host(void* host, const void* device, std::size_t bytes) override;
  void copy_on_device(void* to, const void* from, std::size_t bytes) override;

  using Engine::workspace_bytes;
  std::size_t workspace_bytes(const Operation& op) const override;
  std::size_t saved_bytes(Index targets, const Shape& shape) const override;
  std::size_t workspace_bytes(const Sequence& sequence) const override;
  using Engine::enqueue;
  void enqueue(const Operation& op, std::byte* workspace) override;
  void enqueue(std::span<const Sequence* const> sequences) override;
  bool can_share(const Sequence& sequence) override;
  bool needs_budget(const Sequence& sequence) const override;
  std::function<void()> capture(std::function<void()> work) override;
  std::vector<GraphSize> captured() const override;
  void annotate(const char* name, const std::function<void()>& work) override;
  void follow(Engine& other) override;

  // In live_graph.cu.
  PlanRows reserve_work(Arena& arena, Index rows, Index entries, Index longest) const override;

  // In graph_setup.cu.
  Adjacency build_graph(const Coo& edges, bool both_ways, bool loops) override;
  Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) override;

  // In host_plan.cpp.
  GraphPlan plan_from_host(const CooView& graph) override;

  // In plan.cu.
  Adjacency group(Index rows, Index entries, const Index* entry_rows, const Index* neighbours,
                  const Index* edge_ids) override;
  Buffer<Index> entry_rows(const Adjacency& adjacency) override;
  Work divide(const Adjacency& adjacency, Index rows, Index columns) override;
  Index find_outside(const Index* indices, Index count, Index limit) override;

 private:
  struct Cublas;

  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
  /// Turns off the variants that this build cannot run on this GPU. In probe.cu.
  void keep_usable_variants();

  Tuning tuning_;
  Execution execution_;
  Owned<cudaStream_t, cudaStreamDestroy> own_stream_;
  cudaStream_t stream_;
  Owned<cudaEvent_t, cudaEventDestroy> followed_;
  std::vector<Buffer<unsigned>> tickets_;
  std::vector<std::weak_ptr<const CapturedGraph>> captured_;
  std::shared_ptr<Cublas> cublas_;  // Unlike a unique_ptr, it needs no definition here.
};

}  // namespace cugat::cuda
