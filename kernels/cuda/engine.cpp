#include "kernels/base/engine.h"

#include <nvtx3/nvToolsExt.h>

#include <optional>

#include "kernels/cuda/capture.h"
#include "kernels/cuda/graph_setup.h"
#include "kernels/cuda/launchers.h"
#include "kernels/cuda/multiply.h"

namespace cugat {
namespace cuda {
namespace {

class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

class CudaEngine final : public Engine {
 public:
  CudaEngine(const Execution& execution, const Memory& memory)
      : execution_(execution),
        backend_({.memory = memory}),
        tickets_(backend_.upload(std::vector<unsigned>(kTickets))) {}

  DeviceBackend& backend() override { return backend_; }

  Adjacency build_graph(const Coo& edges, bool both_ways) override {
    return cuda::build_graph(backend_, edges, both_ways);
  }
  Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) override {
    return cuda::multiply_patterns(backend_, left, right);
  }

  std::size_t workspace_bytes(Index rows, Index /*inputs*/, Index columns) const override {
    return summing_bytes(rows, columns);
  }

  void enqueue(const ModelOp& op, std::byte* workspace) override {
    const Context context{backend_.stream(), workspace, tickets_.data()};
    std::visit([&](const auto& args) { dispatch(context, args); }, op);
  }

  std::function<void()> record(std::function<void()> work, bool eager) override {
    work();
    backend_.synchronize();
    if (eager) return work;
    return [graph = std::make_shared<CapturedGraph>(backend_.stream(), work)] { graph->launch(); };
  }

  void annotate(const char* name, const std::function<void()>& work) override {
    const NvtxRange range(name);
    work();
  }

 private:
  template <class Op>
  void dispatch(const Context& context, const Op& op) {
    run(context, op);
  }

  void dispatch(const Context& /*context*/, const Multiply& op) { multiply(op); }

  void dispatch(const Context& context, const ProjectDense& op) {
    if (is_direct(op.output.rows, op.inputs, op.output.columns())) return run(context, op);
    multiply(forward_product(op));
    run(context, op.output);
  }

  void dispatch(const Context& context, const ProjectDenseBackward& op) {
    if (is_direct(op.rows, op.inputs, op.columns)) return run(context, op);
    multiply(weight_product(op));
    if (op.grad_input != nullptr) multiply(input_product(op));
  }

  bool is_direct(Index rows, Index inputs, Index columns) const {
    return execution_.projection != Projection::cublas &&
           std::int64_t{rows} * columns <= kMaxDirectOutputs &&
           std::int64_t{inputs} * columns <= kMaxDirectWeights;
  }

  /// cuBLAS is slow to start, so a model that has no use for it never does.
  void multiply(const Multiply& op) {
    if (!cublas_) cublas_.emplace(backend_, execution_.tf32);
    cublas_->run(op);
  }

  Execution execution_;
  CudaBackend backend_;
  Buffer<unsigned> tickets_;
  std::optional<Cublas> cublas_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Engine> cuda_engine(const Execution& execution, const Memory& memory) {
  return std::make_unique<cuda::CudaEngine>(execution, memory);
}

}  // namespace cugat
