#pragma once

#include "kernels/base/device_backend.h"
#include "kernels/cuda/runtime.h"
#include "kernels/cuda/tuning.h"

namespace cugat::cuda {

/// cudaMalloc and cudaFree. Exhaustion throws an Error with the bytes needed and the bytes free.
Memory device_memory();

/// The attention kernels and their plans. It needs the CUDA runtime alone, not cuBLAS or cuSPARSE.
class CudaBackend final : public DeviceBackend {
 public:
  explicit CudaBackend(const CudaOptions& options, const Tuning& tuning = kTuning);

  cudaStream_t stream() const { return stream_; }

  std::string name() const override;
  void synchronize() override;
  void copy_to_device(void* device, const void* host, std::size_t bytes) override;
  void copy_to_host(void* host, const void* device, std::size_t bytes) override;
  void copy_on_device(void* to, const void* from, std::size_t bytes) override;
  std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape) const override;
  std::size_t saved_bytes(Index targets, const Shape& shape) const override;
  void enqueue(const GraphView& graph, const GraphOp& op, std::byte* workspace) override;
  bool on_cpu() const override { return false; }
  std::size_t free_bytes() const override;

  // In plan.cu. Each waits for its work, so that its temporaries can be freed.
  Adjacency group(Index rows, Index entries, const Index* entry_rows, const Index* neighbours,
                  const Index* edge_ids) override;
  Buffer<Index> entry_rows(const Adjacency& adjacency) override;
  Work divide(const Adjacency& adjacency, Index rows, Index columns) override;
  Index find_outside(const Index* indices, Index count, Index limit) override;

 private:
  void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);

  Tuning tuning_;
  Owned<cudaStream_t, cudaStreamDestroy> own_stream_;
  cudaStream_t stream_;
};

}  // namespace cugat::cuda
