// A layer of GATv2 or dot-product attention: its inputs, its results in float64, and on a device.
#pragma once

#include <ostream>

#include "tests/ops/layer.h"

namespace cugat::test {

constexpr Scoring kScorings[] = {Scoring::gatv2, Scoring::dot};

struct DynamicSettings {
  Scoring scoring = Scoring::gatv2;
  Shape shape;
  Index features = 0;
  float negative_slope = 0.2F;
  float dropout = 0.0F;
  std::uint64_t seed = 0x0123456789ABCDEF;
};

struct DynamicProblem : DynamicSettings {
  Edges graph;
  /// queries, keys, values, attention, features, projection and grad_output. Unused ones are empty.
  std::map<std::string, std::vector<float>> inputs;
};

/// Every input is a multiple of 1/32, so that each precision holds it, and so that LeakyReLU's
/// argument is exact and lies on the same side of zero for everyone.
DynamicProblem random_dynamic_problem(Edges graph, const DynamicSettings& settings);

std::ostream& operator<<(std::ostream& stream, const DynamicProblem& problem);

/// output, weights, and "grad_" with each input's name.
Results reference(const DynamicProblem& problem);

class DynamicLayer : public Arrays {
 public:
  DynamicLayer(Backend& backend, const DynamicProblem& problem, GraphPlan plan,
               const std::string& misaligned = "none");
  DynamicLayer(Backend& backend, const DynamicProblem& problem)
      : DynamicLayer(backend, problem, plan_coo(backend, problem.graph)) {}

  DynamicAttentionForward forward() const;
  DynamicAttentionBackward backward() const;
  /// Runs both, and gives what `reference` does.
  Results solve();
  Results results() const;

 private:
  DynamicSettings settings_;
};

}  // namespace cugat::test
