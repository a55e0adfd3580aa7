// Rows that the CPU shares out among its threads.
#include "kernels/cpu/graph/cuts.h"
#include "tests/ops/dynamic_layer.h"
#include "tests/ops/expect.h"

namespace cugat::test {
namespace {

using cpu::kPieceEdges;

/// Wide strips, a partial strip, slices of a head, and 16 bits.
constexpr Shape kSplitShapes[] = {{8, 8}, {3, 5}, {1, 128}, {2, 70}, {2, 8, Precision::bf16}};

Edges edges_with_split_rows() { return hub_edges({kPieceEdges, kPieceEdges + 1, 3 * kPieceEdges}); }

/// solve(backend) must match `expected`, and give the same bits on any number of threads.
void expect_right_on_any_threads(const auto& solve, const Results& expected, Precision precision) {
  const Results alone = solve(*cpu_backend({.threads = 1}));
  expect_near(alone, expected, precision);
  for (const int threads : {2, 5})
    expect_same_bits(solve(*cpu_backend({.threads = threads})), alone);
}

TEST(Cpu, OnlyLongRowsAreCutIntoPieces) {
  for (const int threads : {1, 4}) {
    const GraphPlan plan = plan_coo(*cpu_backend({.threads = threads}), edges_with_split_rows());
    for (const Rows& rows : {plan.data().view.incoming, plan.data().view.outgoing}) {
      std::vector<Index> lengths;
      for (const WorkItem& piece : std::span(rows.work.items, rows.work.chunks))
        lengths.push_back(piece.end - piece.begin);
      std::ranges::sort(lengths);
      EXPECT_EQ(lengths, std::vector({kPieceEdges / 2, kPieceEdges / 2 + 1, kPieceEdges,
                                      kPieceEdges, kPieceEdges}));
    }
  }
}

TEST(Cpu, SplitRowsOfGat) {
  for (const Shape& shape : kSplitShapes) {
    const Problem problem = random_problem(edges_with_split_rows(),
                                           {.shape = shape, .edge_scores = true, .dropout = 0.3F});
    const Results expected = reference(problem);
    for (const Kernels kernels : kBothKernels) {
      SCOPED_TRACE(text(name_of(kernels), ": ", problem));
      expect_right_on_any_threads(
          [&](Backend& backend) { return Layer(backend, problem).solve(kernels); }, expected,
          shape.precision);
    }
  }
}

TEST(Cpu, SplitRowsOfGatv2AndDotProducts) {
  for (const Shape& shape : kSplitShapes) {
    for (const Scoring scoring : kScorings) {
      const DynamicProblem problem = random_dynamic_problem(
          edges_with_split_rows(),
          {.scoring = scoring, .shape = shape, .features = 2, .dropout = 0.3F});
      SCOPED_TRACE(text(problem));
      expect_right_on_any_threads(
          [&](Backend& backend) { return DynamicLayer(backend, problem).solve(); },
          reference(problem), shape.precision);
    }
  }
}

TEST(Cpu, PiecesWhoseLogitsLieFarApartAreMerged) {
  Problem problem = random_problem(star_edges(3 * kPieceEdges), {.shape = {1, 4}});
  for (Index spoke = 0; spoke < kPieceEdges; ++spoke) {
    problem.source[spoke] = -1e30F;
    problem.source[kPieceEdges + spoke] = 300 + static_cast<float>(spoke % 4);
  }
  problem.target = {0};
  expect_right(*cpu_backend(), problem);
}

}  // namespace
}  // namespace cugat::test
