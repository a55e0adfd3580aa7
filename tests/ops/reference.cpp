#include "tests/ops/reference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/base/runtime/dropout.h"

namespace cugat::test {
namespace {

/// Calls `visit` with the offsets of an edge, its source and its target in arrays of [..., heads].
template <class Visit>
void for_each_edge_and_head(const Problem& problem, Visit visit) {
  const std::size_t heads = problem.shape.heads;
  for (std::size_t edge = 0; edge < problem.graph.from.size(); ++edge) {
    for (std::size_t head = 0; head < heads; ++head) {
      visit(edge * heads + head, problem.graph.from[edge] * heads + head,
            problem.graph.to[edge] * heads + head);
    }
  }
}

std::vector<double> softmax(const Problem& problem, const std::vector<double>& logits) {
  std::vector highest(problem.target.size(), -std::numeric_limits<double>::infinity());
  std::vector<double> sums(problem.target.size());
  std::vector<double> weights(logits.size());
  for_each_edge_and_head(
      problem, [&](auto e, auto, auto i) { highest[i] = std::max(highest[i], logits[e]); });
  for_each_edge_and_head(problem, [&](auto e, auto, auto i) {
    weights[e] = std::exp(logits[e] - highest[i]);
    sums[i] += weights[e];
  });
  for_each_edge_and_head(problem, [&](auto e, auto, auto i) { weights[e] /= sums[i]; });
  return weights;
}

}  // namespace

Results reference_aggregate(const Problem& problem, const std::vector<double>& weights) {
  const Edges& graph = problem.graph;
  const std::size_t sources = graph.sources;
  const std::size_t targets = graph.targets;
  const std::size_t heads = problem.shape.heads;
  const std::size_t width = problem.shape.width;
  const DropoutMask mask({problem.dropout, &problem.seed, problem.site});

  std::vector<double> output(problem.grad_output.size());
  std::vector<double> grad_values(problem.values.size());
  std::vector<double> grad_weights(weights.size());
  for (Index head = 0; head < problem.shape.heads; ++head) {
    const auto cell = [&](Index edge) { return graph.to[edge] * sources + graph.from[edge]; };
    std::vector<double> attention(targets * sources);
    for (Index edge = 0; edge < graph.size(); ++edge) {
      attention[cell(edge)] += weights[edge * heads + head] * mask.factor(edge, head);
    }
    std::vector<double> grad_attention(targets * sources);
    for (std::size_t i = 0; i < targets; ++i) {
      for (std::size_t j = 0; j < sources; ++j) {
        for (std::size_t feature = 0; feature < width; ++feature) {
          const std::size_t at_target = (i * heads + head) * width + feature;
          const std::size_t at_source = (j * heads + head) * width + feature;
          const double gradient = problem.grad_output[at_target];
          output[at_target] += attention[i * sources + j] * problem.values[at_source];
          grad_values[at_source] += attention[i * sources + j] * gradient;
          grad_attention[i * sources + j] += gradient * problem.values[at_source];
        }
      }
    }
    for (Index edge = 0; edge < graph.size(); ++edge) {
      grad_weights[edge * heads + head] = grad_attention[cell(edge)] * mask.factor(edge, head);
    }
  }
  return {{"output", output}, {"grad_values", grad_values}, {"grad_weights", grad_weights}};
}

Results reference(const Problem& problem) {
  const std::size_t size = problem.graph.from.size() * problem.shape.heads;
  std::vector<double> slopes(size);
  std::vector<double> logits(size);
  for_each_edge_and_head(problem, [&](auto e, auto j, auto i) {
    const double score = double{problem.source[j]} + problem.target[i] +
                         (problem.edge_scores ? problem.edge[e] : 0.0);
    slopes[e] = score > 0 ? 1 : problem.negative_slope;
    logits[e] = slopes[e] * score;
  });
  const std::vector<double> weights = softmax(problem, logits);
  Results results = reference_aggregate(problem, weights);

  const std::vector<double>& grad_weights = results["grad_weights"];
  std::vector<double> means(problem.target.size());
  for_each_edge_and_head(problem,
                         [&](auto e, auto, auto i) { means[i] += weights[e] * grad_weights[e]; });
  std::vector<double> grad_logits(size);
  std::vector<double> grad_source(problem.source.size());
  std::vector<double> grad_target(problem.target.size());
  std::vector<double> grad_edge(size);
  // Kept apart for each pair of nodes, because a source's terms have either sign and can cancel.
  std::vector<double> source_subtrahend(grad_source.size() * problem.graph.targets);
  std::vector<double> target_subtrahend(grad_target.size());
  for_each_edge_and_head(problem, [&](auto e, auto j, auto i) {
    grad_logits[e] = weights[e] * (grad_weights[e] - means[i]);
    grad_edge[e] = grad_logits[e] * slopes[e];
    grad_source[j] += grad_edge[e];
    grad_target[i] += grad_edge[e];
    source_subtrahend[i * problem.graph.sources + j / problem.shape.heads] +=
        weights[e] * means[i] * slopes[e];
    target_subtrahend[i] += weights[e] * means[i] * slopes[e];
  });
  grad_edge.resize(problem.edge.size());
  results.insert({{"logits", logits},
                  {"weights", weights},
                  {"grad_logits", grad_logits},
                  {"grad_source", grad_source},
                  {"grad_target", grad_target},
                  {"grad_source subtrahend", source_subtrahend},
                  {"grad_target subtrahend", target_subtrahend},
                  {"grad_edge", grad_edge}});
  return results;
}

}  // namespace cugat::test
