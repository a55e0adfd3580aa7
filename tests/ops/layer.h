// A Problem in a back end's memory, and the operations that solve it.
#pragma once

#include <string>

#include "cugat/backend.h"
#include "cugat/model.h"
#include "tests/ops/arrays.h"
#include "tests/ops/problem.h"

namespace cugat::test {

constexpr Kernels kBothKernels[] = {Kernels::fused, Kernels::staged};

inline const char* name_of(Kernels kernels) {
  return kernels == Kernels::fused ? "fused" : "staged";
}

GraphPlan plan_coo(Backend& backend, const Edges& graph);
/// The edges must be sorted by target.
GraphPlan plan_csr(Backend& backend, const Edges& graph);

class Layer : public Arrays {
 public:
  /// Every result, and the scratch, starts as NaN.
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

  AttentionForward attention_forward() const;
  AttentionBackward attention_backward() const;
  AggregateBackward aggregate_backward() const;

 private:
  Settings settings_;
};

}  // namespace cugat::test
