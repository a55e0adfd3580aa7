// Assertions about a layer's results.
#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "kernels/base/runtime/fail.h"
#include "tests/ops/layer.h"
#include "tests/ops/reference.h"
#include "tests/support/compare.h"

namespace cugat::test {

constexpr Precision kPrecisions[] = {Precision::fp32, Precision::bf16, Precision::fp16};

/// In 16 bits: two units of rounding, one for a result and one for what the forward pass saved.
inline double tolerance(Precision precision) {
  if (precision == Precision::fp32) return 1e-5;
  return precision == Precision::bf16 ? 0x1p-7 : 0x1p-10;
}

/// The gradient of a node's score is a difference of two sums, which may be nearly or exactly
/// equal. Its error is measured against the subtracted terms if they are larger than the result.
inline double cancelled_norm(const Results& expected, const std::string& name) {
  const auto found = expected.find(name + " subtrahend");
  if (found == expected.end()) return 0;
  const std::vector<double>& terms = found->second;
  return std::sqrt(std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0));
}

inline void expect_near(const Results& actual, const Results& expected, Precision precision) {
  for (const auto& [name, numbers] : actual) {
    EXPECT_LE(relative_error(numbers, expected.at(name), cancelled_norm(expected, name)),
              tolerance(precision))
        << name;
  }
}

inline void expect_same_bits(const Results& actual, const Results& expected) {
  for (const auto& [name, numbers] : expected) {
    EXPECT_TRUE(same_bits(actual.at(name), numbers)) << name;
  }
}

/// Checks every result of the fused and the staged operations against the reference.
inline void expect_right(Backend& backend, const Problem& problem, const GraphPlan& plan,
                         const std::string& misaligned = "none") {
  const Results expected = reference(problem);
  for (const Kernels kernels : kBothKernels) {
    SCOPED_TRACE(text(name_of(kernels), ": ", problem));
    expect_near(Layer(backend, problem, plan, misaligned).solve(kernels), expected,
                problem.shape.precision);
  }
}

inline void expect_right(Backend& backend, const Problem& problem) {
  expect_right(backend, problem, plan_coo(backend, problem.graph));
}

/// Row lengths on both sides of each boundary of a work list.
inline std::vector<Index> boundary_degrees(Index packed_edges, Index chunk_edges) {
  return {packed_edges - 1, packed_edges,    packed_edges + 1, chunk_edges - 1,
          chunk_edges,      chunk_edges + 1, 2 * chunk_edges,  2 * chunk_edges + 1};
}

/// A problem with hubs that takes every path through the kernels.
inline Problem skewed_problem(Shape shape = {3, 8}) {
  return random_problem(hub_edges({50, 300, 5000}),
                        {.shape = shape, .edge_scores = true, .dropout = 0.4F});
}

}  // namespace cugat::test
