// A whole layer in one call each way, in float32 on the CPU. On a small graph, the dozens of
// PyTorch operations around the attention kernels would take longer than the arithmetic.
#pragma once

#include "kernels/base/runtime/fail.h"
#include "python/binding/binding.h"

namespace cugat {

/// As in python/cugat/nn/_whole_layer.py. Measuring sets `saved_bytes` for the other two.
enum class LayerPass : int { measure, forward, backward };

/// What every kind of whole layer needs: the call's sizes, scratch memory and an engine.
class WholeLayer {
 public:
  template <class Layer>
  static const char* run_pass(CugatCall* call, LayerPass pass) {
    return guarded([&] {
      Layer layer(*call);
      if (pass == LayerPass::forward) return layer.forward();
      if (pass == LayerPass::backward) return layer.backward();
      call->saved_bytes = layer.saved_bytes_;
    });
  }

 protected:
  explicit WholeLayer(const CugatCall& call)
      : call_(call),
        engine_(torch_cpu_engine(call.threads)),
        graph_(call.plan->data().view),
        shape_{call.heads, call.width},
        columns_(call.heads * call.width) {
    check_shape(shape_);
    if (!call.plan->data().on_cpu || graph_.sources != graph_.targets || graph_.sources == 0) {
      fail("a whole layer needs a graph on the CPU, whose sources are its targets");
    }
  }

  void require_saved(std::size_t bytes) {
    if (call_.saved != nullptr && call_.saved_bytes < bytes) {
      fail("saved has ", call_.saved_bytes, " bytes, but needs ", bytes);
    }
    saved_bytes_ = bytes;
  }

  Buffer<float> floats(std::size_t rows, std::size_t columns) const {
    return engine_->allocate<float>(rows * columns);
  }

  void run(const Operation& op) {
    engine_->enqueue(op, engine_->allocate<std::byte>(engine_->workspace_bytes(op)).data());
  }

  const CugatCall& call_;
  std::unique_ptr<Engine> engine_;
  const GraphView& graph_;
  Shape shape_;
  Index columns_;

 private:
  std::size_t saved_bytes_ = 0;
};

}  // namespace cugat
