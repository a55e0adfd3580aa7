// A training step of either model in float64, from the formulas of docs/model.md, rounded to bf16
// exactly where a device rounds. So both are on the same side of each ReLU's kink, and any inputs
// can be compared. It shares the batch and the dropout masks with the product.
#pragma once

#include <vector>

#include "tests/model/first_batch.h"

namespace cugat::test {

struct Roundings {
  /// Attention's values, queries and keys, their gradients, and the gradient of its output. Also
  /// the output itself, if the kernels are staged or the weights fixed.
  bool rows = false;
  bool sensitivity = false;  ///< What fused GAT saves for the gradient of a target's score.
  bool products = false;     ///< The operands of each dense product, as the emulated cuBLAS does.
};

struct ReferenceStep {
  double loss;
  std::vector<std::vector<double>> gradients;  ///< In the order of the job's tensors.
};

/// The job may not have labels as inputs, or class weights.
ReferenceStep reference_step(const Job& job, const HostBatch& batch, const Roundings& roundings);

}  // namespace cugat::test
