#include "kernels/base/engine.h"

#include <algorithm>

#include "kernels/cpu/graph_setup.h"
#include "kernels/cpu/workspace.h"

namespace cugat {
namespace cpu {
namespace {

class CpuEngine final : public Engine {
 public:
  CpuEngine(const Execution& execution, const Memory& memory)
      : backend_({execution.threads, memory}) {}

  DeviceBackend& backend() override { return backend_; }

  Adjacency build_graph(const Coo& edges, bool both_ways) override {
    return cpu::build_graph(backend_, edges, both_ways);
  }
  Adjacency multiply_patterns(const Adjacency& left, const Adjacency& right) override {
    return cpu::multiply_patterns(backend_, left, right);
  }

  std::size_t workspace_bytes(Index rows, Index inputs, Index columns) const override {
    const std::int64_t slabs = std::min(kMaxSlabs, ceil_div(rows, slab_rows(0)));
    const std::int64_t weights = std::int64_t{inputs} * columns;
    const std::int64_t floats = std::max(
        {slabs * kScoreSums * columns, std::min(slabs * weights, kMaxPartialProducts), weights});
    return std::max(floats * sizeof(float), kMaxSlabs * sizeof(LossTotals));
  }

  void enqueue(const ModelOp& op, std::byte* workspace) override {
    backend_.instruction_set().run({backend_.threads(), workspace}, op);
  }

  std::function<void()> record(std::function<void()> work, bool /*eager*/) override { return work; }

 private:
  CpuBackend backend_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<Engine> cpu_engine(const Execution& execution, const Memory& memory) {
  return std::make_unique<cpu::CpuEngine>(execution, memory);
}

}  // namespace cugat
