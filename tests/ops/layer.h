// A Problem in a back end's memory, and the operations that solve it.
#pragma once

#include <map>
#include <string>

#include "cugat/backend.h"
#include "cugat/model.h"
#include "tests/ops/problem.h"

namespace cugat::test {

constexpr Kernels kBothKernels[] = {Kernels::fused, Kernels::staged};

inline const char* name_of(Kernels kernels) {
  return kernels == Kernels::fused ? "fused" : "staged";
}

GraphPlan plan_coo(Backend& backend, const Edges& graph);
/// The edges must be sorted by target.
GraphPlan plan_csr(Backend& backend, const Edges& graph);

class Layer {
 public:
  /// Every result, and the scratch, starts as NaN. Arrays whose name begins with `misaligned` start
  /// one element past an aligned address.
  Layer(Backend& backend, const Problem& problem, GraphPlan plan,
        const std::string& misaligned = "none");
  Layer(Backend& backend, const Problem& problem)
      : Layer(backend, problem, plan_coo(backend, problem.graph)) {}

  /// Forward and backward. It only enqueues.
  void enqueue(Kernels kernels);
  /// What `enqueue` wrote.
  Results results(Kernels kernels) const;
  /// Both, with NaN in the scratch before each operation.
  Results solve(Kernels kernels);

  template <class Op>
  void run(const Op& op) {
    if (poison_scratch_) poison("workspace");
    backend_.run(plan_, op, workspace());
  }

  AttentionForward attention_forward() const;
  AttentionBackward attention_backward() const;
  AggregateBackward aggregate_backward() const;
  Backend::Workspace workspace() const;

  float* floats(const std::string& name) const { return static_cast<float*>(data(name)); }
  void write(const std::string& name, const std::vector<float>& numbers);
  std::vector<double> read(const std::string& name) const;
  void set_seed(std::uint64_t seed);

 private:
  struct Array {
    Buffer<std::byte> buffer;
    std::byte* data;
    std::size_t bytes;
    Precision precision;
  };

  void* data(const std::string& name) const { return arrays_.at(name).data; }
  void poison(const std::string& name);

  Backend& backend_;
  Settings settings_;
  GraphPlan plan_;
  std::map<std::string, Array> arrays_;
  bool poison_scratch_ = false;
};

}  // namespace cugat::test
