// A back end with everything that a model needs besides attention. The model and the trainer are
// written once, against this interface.
#pragma once

#include <functional>
#include <memory>

#include "cugat/model.h"
#include "kernels/base/device_backend.h"
#include "kernels/base/model_ops.h"

namespace cugat {

class Engine {
 public:
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual DeviceBackend& backend() = 0;

  /// Rows of rising, distinct sources, each with its self loop. The indices must be in range.
  virtual Adjacency build_graph(const Coo& edges, bool both_ways) = 0;
  /// The pattern of left x right, in the same form.
  virtual Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) = 0;

  /// The scratch for any ModelOp of a layer of this size. A sparse projection also needs the back
  /// end's workspace_bytes for its pattern.
  virtual std::size_t workspace_bytes(Index rows, Index inputs, Index columns) const = 0;
  virtual void enqueue(const ModelOp& op, std::byte* workspace) = 0;

  /// Gives a function that enqueues what `work` does, as one CUDA graph unless `eager`. `work` may
  /// be run once first, so that libraries load and allocate now and never in the result.
  virtual std::function<void()> record(std::function<void()> work, bool eager) = 0;

  /// Brackets the launches of `work` with a named range, for profilers.
  virtual void annotate(const char* /*name*/, const std::function<void()>& work) { work(); }

 protected:
  Engine() = default;
};

/// Each has its own stream. `memory` may be null, as in CpuOptions and CudaOptions.
std::unique_ptr<Engine> cpu_engine(const Execution& execution, const Memory& memory = {});
std::unique_ptr<Engine> cuda_engine(const Execution& execution, const Memory& memory = {});

}  // namespace cugat
