// GAT's scores of edge features, against float64.
#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

using EdgeScores = EngineTest;
CUGAT_ON_EACH_DEVICE(EdgeScores);

TEST_P(EdgeScores, AreTheProductAndHaveItsGradients) {
  const std::array<std::size_t, 3> sizes[] = {{0, 2, 3},    {7, 0, 2},    {1, 1, 1},   {70, 3, 8},
                                              {130, 16, 5}, {40, 70, 35}, {5000, 2, 4}};
  for (const auto& [edges, count, heads] : sizes) {
    SCOPED_TRACE(text(edges, " edges, ", count, " features, ", heads, " heads"));
    const GraphPlan plan = plan_coo(engine(), random_edges(9, 9, static_cast<Index>(edges)));
    const EdgeFeatures features{static_cast<Index>(count), normal(edges * count),
                                normal(count * heads)};
    const EdgeScoresForward forward{static_cast<Index>(heads), features, nans(edges * heads)};
    const EdgeScoresBackward backward{
        forward.heads, features, normal(edges * heads), {nans(edges * count), nans(count * heads)}};
    const std::size_t bytes = engine().workspace_bytes(plan, {forward.heads}, features.count);
    engine().run(plan, forward, {});
    engine().run(plan, backward, {scratch(bytes), bytes});

    const Numbers values = get(features.values), weight = get(features.weight);
    const Numbers gradient = get(backward.grad_edge_scores);
    Numbers scores(gradient.size()), grad_values(values.size()), grad_weight(weight.size());
    for (std::size_t i = 0; i < edges * count * heads; ++i) {
      const std::size_t value = i / heads, cell = i % (count * heads);
      const std::size_t score = i / (count * heads) * heads + i % heads;
      scores[score] += values[value] * weight[cell];
      grad_values[value] += gradient[score] * weight[cell];
      grad_weight[cell] += gradient[score] * values[value];
    }
    expect_array(forward.edge_scores, scores, "scores");
    expect_array(backward.grad_features.values, grad_values, "grad_values");
    expect_array(backward.grad_features.weight, grad_weight, "grad_weight");
  }
}

TEST_P(EdgeScores, GradientRepeatsOnAnyThreadsOrSchedule) {
  constexpr std::size_t kEdges = 9000;
  const ScoreEdgesBackward op{
      kEdges, {4, {3, normal(kEdges * 3), normal(12)}, normal(kEdges * 4), {nullptr, nans(12)}}};
  expect_repeatable([&] {
    run(op);
    return get(op.args.grad_features.weight);
  });
}

}  // namespace
}  // namespace cugat::test
