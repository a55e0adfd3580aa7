// A device, its memory, and the attention kernels on it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cugat/error.h"
#include "cugat/ops.h"

struct CUstream_st;  // What cudaStream_t points to.

namespace cugat {

/// Where a back end's memory comes from. Blocks must be 256-byte aligned.
using Memory = std::shared_ptr<std::pmr::memory_resource>;

/// Owns an uninitialised array in a back end's memory.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Memory& memory, std::size_t size)
      : data_(size == 0 ? nullptr : static_cast<T*>(memory->allocate(size * sizeof(T), kAlignment)),
              Release{memory, size}) {}

  T* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().size : 0; }

 private:
  static constexpr std::size_t kAlignment = 256;
  struct Release {
    Memory memory;
    std::size_t size;
    void operator()(T* data) const { memory->deallocate(data, size * sizeof(T), kAlignment); }
  };
  std::unique_ptr<T, Release> data_;
};

/// Edges in a back end's memory. Sources and targets are numbered apart, so a graph may be
/// bipartite. Duplicates and loops are kept as they are.
struct CooView {
  Index sources = 0;
  Index targets = 0;
  std::int64_t edges = 0;
  const Index* edge_sources = nullptr;  ///< [edges]
  const Index* edge_targets = nullptr;  ///< [edges]
};

/// The same, with the edges grouped by target.
struct CsrView {
  Index sources = 0;
  Index targets = 0;
  std::int64_t edges = 0;
  const Index* row_offsets = nullptr;   ///< [targets + 1]
  const Index* edge_sources = nullptr;  ///< [edges]
};

/// A checked copy of a graph, its transpose, and the division of both into work. It never changes,
/// so copies share storage, and any back end on the same device may use it, from any thread.
class CUGAT_EXPORT GraphPlan {
 public:
  struct Data;  // Private to the library.

  GraphPlan() = default;
  explicit GraphPlan(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  Index sources() const;
  Index targets() const;
  Index edges() const;
  const Data& data() const;

 private:
  std::shared_ptr<const Data> data_;
};

/// Runs operations in order on one device. Get one from cpu_backend or cuda_backend; deriving from
/// it is not supported. One thread at a time may use it.
///
/// The attention operations only enqueue work. They do not allocate, synchronise or read back, so
/// they can be captured in a CUDA graph. The same inputs give the same bits on the same device.
class CUGAT_EXPORT Backend {
 public:
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// The hardware's name, for people.
  virtual std::string name() const = 0;
  /// Waits for all enqueued work.
  virtual void synchronize() = 0;

  template <class T>
  Buffer<T> allocate(std::size_t size) const {
    return Buffer<T>(memory_, size);
  }
  /// These two copy after all enqueued work, and return when the copy is done.
  virtual void copy_to_device(void* device, const void* host, std::size_t bytes) = 0;
  virtual void copy_to_host(void* host, const void* device, std::size_t bytes) = 0;

  template <class T>
  Buffer<T> upload(const std::vector<T>& host) {
    Buffer<T> buffer = allocate<T>(host.size());
    copy_to_device(buffer.data(), host.data(), host.size() * sizeof(T));
    return buffer;
  }
  template <class T>
  std::vector<T> download(const T* device, std::size_t size) {
    std::vector<T> host(size);
    copy_to_host(host.data(), device, size * sizeof(T));
    return host;
  }

  /// Builds a plan on the device and waits for it. An index outside the graph throws an Error that
  /// names it, and the device stays usable.
  virtual GraphPlan plan(const CooView& graph) = 0;
  virtual GraphPlan plan(const CsrView& graph) = 0;
  /// The same plan from edges in the host's memory. A GPU's back end builds a small graph's plan on
  /// the host and sends it in one copy, which suits graphs that change every step.
  virtual GraphPlan plan_from_host(const CooView& /*graph*/) { lacks(); }

  /// The scratch that any of the first eight operations below needs for this graph and shape. It is
  /// 16-byte aligned, need not be initialised, and holds nothing from one operation to the next.
  virtual std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape) const = 0;
  /// The same for all of the operations, with EdgeFeatures::count being `edge_features`. On a GPU
  /// it includes [targets, heads, width] floats for gatv2's backward pass; `run` asks only for what
  /// its own operation needs.
  virtual std::size_t workspace_bytes(const GraphPlan& graph, const Shape& shape,
                                      Index /*edge_features*/) const {
    return workspace_bytes(graph, shape);
  }
  /// The size of AttentionForward::saved, which is 16-byte aligned too.
  virtual std::size_t saved_bytes(Index targets, const Shape& shape) const = 0;

  using Workspace = std::span<std::byte>;
  virtual void run(const GraphPlan&, const AttentionForward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const AttentionBackward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const EdgeLogitsForward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const EdgeLogitsBackward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const SoftmaxForward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const SoftmaxBackward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const AggregateForward&, Workspace) = 0;
  virtual void run(const GraphPlan&, const AggregateBackward&, Workspace) = 0;

  /// A back end of your own may leave these out, and they then throw.
  virtual void run(const GraphPlan&, const EdgeScoresForward&, Workspace) { lacks(); }
  virtual void run(const GraphPlan&, const EdgeScoresBackward&, Workspace) { lacks(); }
  virtual void run(const GraphPlan&, const DynamicAttentionForward&, Workspace) { lacks(); }
  virtual void run(const GraphPlan&, const DynamicAttentionBackward&, Workspace) { lacks(); }

 protected:
  explicit Backend(Memory memory) : memory_(std::move(memory)) {}

 private:
  [[noreturn]] static void lacks() { throw Error("this back end lacks the operation"); }

  Memory memory_;
};

struct CpuOptions {
  int threads = 0;  ///< 0: OpenMP's default. Results do not depend on it.
  Memory memory;    ///< Null: the heap.
};

struct CudaOptions {
  /// Work goes to `stream`, which stays the caller's, if this is set; else to a stream of its own.
  bool use_stream = false;
  CUstream_st* stream = nullptr;
  Memory memory;  ///< Null: cudaMalloc.
};

CUGAT_EXPORT std::unique_ptr<Backend> cpu_backend(const CpuOptions& options = {});

/// A back end on the current CUDA device, which must be current whenever it is used. Throws Error,
/// saying why, if there is none.
CUGAT_EXPORT std::unique_ptr<Backend> cuda_backend(const CudaOptions& options = {});

}  // namespace cugat
