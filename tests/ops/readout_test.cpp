// Pooling, the decoder of links and the running top K, against float64.
#include <algorithm>
#include <set>

#include "host/model/preprocess/matching.h"
#include "tests/ops/engine_test.h"

namespace cugat::test {
namespace {

class Readouts : public EngineTest {};

TEST_P(Readouts, PoolsGraphsOfEverySize) {
  const std::vector<Index> sizes{1, 30, 0, 33, 5000, 2, 2049};
  std::vector<Index> offsets{0}, graph_of;
  for (const Index size : sizes) {
    graph_of.insert(graph_of.end(), size, static_cast<Index>(offsets.size() - 1));
    offsets.push_back(offsets.back() + size);
  }
  const Index nodes = offsets.back(), graphs = static_cast<Index>(sizes.size());
  const GraphPlan plan =
      engine().plan(CsrView{nodes, graphs, nodes, put(offsets), put(in_order(nodes))});
  for (Pool op : {Pool{8, true, 0.25F}, Pool{24, true}, Pool{8, false, 2},
                  Pool{136, true, 0, normal(nodes)}}) {
    const std::size_t columns = op.columns, pooled = columns * graphs * op.parts();
    op.input = normal(nodes * columns);
    op.output = nans(pooled);
    const PoolBackward back{op,
                            nodes,
                            nullptr,
                            put(graph_of),
                            put(offsets),
                            normal(pooled),
                            nans(nodes * columns),
                            op.weights != nullptr ? nans(nodes) : nullptr};
    run(OnGraph{plan.data().view, op});
    run(back);

    const Numbers x = get(op.input), weights = get(op.weights), g = get(back.grad_output);
    Numbers output(pooled), grad_x(x.size()), grad_weights(weights.size());
    for (std::size_t at = 0; at < x.size(); ++at) {
      const std::size_t node = at / columns, graph = graph_of[node];
      std::vector<double> factors;
      if (op.mean) factors.push_back(weights.empty() ? 1.0 / sizes[graph] : weights[node]);
      if (op.sum_scale != 0) factors.push_back(op.sum_scale);
      for (std::size_t part = 0; part < factors.size(); ++part) {
        const std::size_t to = (graph * factors.size() + part) * columns + at % columns;
        output[to] += factors[part] * x[at];
        grad_x[at] += factors[part] * g[to];
        if (!weights.empty()) grad_weights[node] += g[to] * x[at];
      }
    }
    expect_array(op.output, output, "output");
    expect_array(back.grad_input, grad_x, "gradient");
    if (!weights.empty()) expect_array(back.grad_weights, grad_weights, "weights' gradient");
  }
}

TEST_P(Readouts, ScoresPairsWithOneVectorOrTwo) {
  constexpr Index kNodes = 20, kPairs = 300;
  std::vector<Index> ends = in_order(2 * kPairs);
  for (Index& end : ends) end = draw_below(split_mix(1, end), kNodes);
  for (const auto& [sides, width] : {std::pair{1, 8}, {2, 24}, {2, 200}}) {
    const ScorePairs op{kPairs,
                        sides,
                        width,
                        put(ends),
                        normal(std::size_t{kNodes} * sides * width),
                        put<float>({0.7F}),
                        nans(std::size_t{kPairs} * 8)};
    run(op);
    const Numbers z = get(op.vectors);
    Numbers logits(std::size_t{kPairs} * 8);
    for (std::size_t pair = 0; pair < kPairs; ++pair) {
      const Index source = ends[2 * pair] * sides, target = ends[2 * pair + 1] * sides + sides - 1;
      logits[8 * pair] = 0.7F;
      for (Index at = 0; at < width; ++at)
        logits[8 * pair + 1] += z[source * width + at] * z[target * width + at];
    }
    expect_array(op.logits, logits, "logits");
  }
}

CUGAT_ON_EACH_DEVICE(Readouts);

}  // namespace
}  // namespace cugat::test
