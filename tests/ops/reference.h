// The textbook layer in float64, with a dense attention matrix for each head. It shares nothing
// with the kernels but the dropout mask.
#pragma once

#include "tests/ops/problem.h"

namespace cugat::test {

Results reference(const Problem& problem);

/// The last stage alone, with the given [edges, heads] weights: output, grad_values, grad_weights.
Results reference_aggregate(const Problem& problem, const std::vector<double>& weights);

}  // namespace cugat::test
