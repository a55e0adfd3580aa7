// A way to compute one attention layer, as a list of stages.
#pragma once

#include <string>
#include <vector>

#include "bench/native/workload.h"

namespace cugat::bench {

/// The layer's inputs and results on the device.
struct Arrays {
  Arrays(const Workload& workload, bool by_head, bool backward);
  /// Fills them with NaN, so that one which is left unwritten fails verification.
  void poison_results(Engine& backend) const;

  bool has_gradients() const { return grad_output.size() > 0; }
  Scores scores() const { return {source_scores.data(), target_scores.data()}; }
  ScoreGradients grad_scores() const { return {grad_source.data(), grad_target.data()}; }

  bool head_major;  ///< Features are [heads, nodes, width], not [nodes, heads, width].
  Buffer<float> source_scores, target_scores;
  Buffer<std::byte> values, output;
  Buffer<std::byte> grad_output, grad_values;  ///< Empty with no backward pass, as are the next.
  Buffer<float> grad_source, grad_target;
};

struct Stage {
  std::string name;
  Action action;
};

struct Contender {
  Arrays arrays;
  std::vector<Stage> stages;  ///< Their actions keep any other storage alive.
};

enum class Method { fused, staged, cusparse };

/// With no backward pass, nothing is saved for one. Throws Skip if the arrays would not fit.
Contender make_contender(Method method, const Workload& workload, const GraphPlan& plan,
                         bool backward);

}  // namespace cugat::bench
