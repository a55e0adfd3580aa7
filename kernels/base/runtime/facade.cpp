// The public operations: each checks its arguments and hands them to the engine.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "kernels/base/runtime/engine.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

constexpr Index kMaxHeads = 65535;  // A grid's second dimension.
constexpr Index kMaxLayerColumns = 1 << 20;

void require(const void* array, Index rows, const char* name) {
  if (array == nullptr && rows > 0) fail(name, " is null, but must hold ", rows, " rows");
}

void require_aligned(const void* block, const char* name) {
  if (reinterpret_cast<std::uintptr_t>(block) % 16 != 0) fail(name, " is not 16-byte aligned");
}

void check(const Dropout& dropout) {
  if (!(dropout.rate >= 0.0F && dropout.rate <= 1.0F)) {
    fail("the dropout rate must be from 0 to 1, not ", dropout.rate);
  }
  if (dropout.rate > 0.0F && dropout.seed == nullptr) fail("dropout needs a seed");
}

void check_slope(float slope) {
  if (!std::isfinite(slope)) fail("the negative slope must be finite, not ", slope);
}

void check_edge_features(Index count) {
  if (count < 0 || count > kMaxEdgeFeatures) {
    fail("an edge may have from 0 to ", kMaxEdgeFeatures, " features, not ", count);
  }
}

void check(const GraphPlan& graph, const Scores& scores) {
  require(scores.source, graph.sources(), "scores.source");
  require(scores.target, graph.targets(), "scores.target");
  check_slope(scores.negative_slope);
}

void check(const GraphPlan& graph, const Scores& scores, const ScoreGradients& gradients) {
  require(gradients.source, graph.sources(), "grad_scores.source");
  require(gradients.target, graph.targets(), "grad_scores.target");
  if (graph.edges() > 0 && (scores.edge == nullptr) != (gradients.edge == nullptr)) {
    fail("give grad_scores.edge exactly when scores.edge is given");
  }
}

void check(const GraphPlan& graph, const AttentionForward& args) {
  check(graph, args.scores);
  check(args.dropout);
  require(args.values, graph.sources(), "values");
  require(args.output, graph.targets(), "output");
  require_aligned(args.saved, "saved");
}

void check(const GraphPlan& graph, const AggregateForward& args) {
  check(args.dropout);
  require(args.weights, graph.edges(), "weights");
  require(args.values, graph.sources(), "values");
}

void check(const GraphPlan& graph, const EdgeFeatures& features) {
  check_edge_features(features.count);
  if (features.count > 0) require(features.values, graph.edges(), "the edge features' values");
  require(features.weight, features.count, "the edge features' weight");
}

void check(const EdgeFeatures& features, const EdgeFeatureGradients& gradients) {
  require(gradients.weight, features.count, "the gradient of the edge features' weight");
}

void check(const GraphPlan& graph, const DynamicAttentionForward& args) {
  check(graph, args.edge_features);
  check(args.dropout);
  require(args.queries, graph.targets(), "queries");
  require(args.keys, graph.sources(), "keys");
  if (args.scoring == Scoring::gatv2) {
    require(args.attention, args.shape.heads, "attention");
    check_slope(args.negative_slope);
  } else {
    require(args.values, graph.sources(), "values");
  }
  require(args.output, graph.targets(), "output");
  require_aligned(args.saved, "saved");
}

}  // namespace

void check_shape(const Shape& shape) {
  if (shape.heads < 1 || shape.heads > kMaxHeads) {
    fail("the number of heads must be from 1 to ", kMaxHeads, ", not ", shape.heads);
  }
  if (shape.width < 1 || std::int64_t{shape.heads} * shape.width > kMaxLayerColumns) {
    fail("heads x width must be from 1 to ", kMaxLayerColumns, ", not ", shape.heads, " x ",
         shape.width);
  }
}

std::size_t Engine::workspace_bytes(const GraphPlan& graph, const Shape& shape) const {
  check_shape(shape);
  return workspace_bytes(OnGraph{graph.data().view, AggregateForward{shape}});  // Any would do.
}

std::size_t Engine::workspace_bytes(const GraphPlan& graph, const Shape& shape,
                                    Index edge_features) const {
  check_edge_features(edge_features);
  // A backward pass needs all that its forward pass does, and gatv2 all that dot does.
  const DynamicAttentionForward dynamic{.shape = shape, .edge_features = {edge_features}};
  return std::max(
      {workspace_bytes(graph, shape),
       workspace_bytes(OnGraph{graph.data().view, AttendDynamicBackward{{dynamic}}}),
       workspace_bytes(ScoreEdgesBackward{graph.edges(), {shape.heads, {edge_features}}})});
}

void Engine::submit(const GraphPlan& graph, const Shape& shape, const Operation& op,
                    Workspace workspace) {
  if (graph.data().on_cpu != on_cpu()) fail("the graph plan was built for another device");
  check_shape(shape);
  const std::size_t needed = workspace_bytes(op);
  if (workspace.size() < needed) {
    fail("the workspace has ", workspace.size(), " bytes, but needs ", needed);
  }
  require_aligned(workspace.data(), "the workspace");
  enqueue(op, workspace.data());
}

template <class Args>
void Engine::submit(const GraphPlan& graph, const Args& args, Workspace workspace) {
  submit(graph, shape_of(args), OnGraph{graph.data().view, args}, workspace);
}

void Engine::run(const GraphPlan& graph, const AttentionForward& args, Workspace workspace) {
  check(graph, args);
  submit(graph, Attend{args}, workspace);
}

void Engine::run(const GraphPlan& graph, const AttentionBackward& args, Workspace workspace) {
  check(graph, args.forward);
  check(graph, args.forward.scores, args.grad_scores);
  require(args.forward.saved, graph.targets(), "saved");
  require(args.grad_output, graph.targets(), "grad_output");
  require(args.grad_values, graph.sources(), "grad_values");
  submit(graph, AttendBackward{args}, workspace);
}

void Engine::run(const GraphPlan& graph, const EdgeLogitsForward& args, Workspace workspace) {
  check(graph, args.scores);
  require(args.logits, graph.edges(), "logits");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const EdgeLogitsBackward& args, Workspace workspace) {
  check(graph, args.scores);
  check(graph, args.scores, args.grad_scores);
  require(args.grad_logits, graph.edges(), "grad_logits");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const SoftmaxForward& args, Workspace workspace) {
  require(args.logits, graph.edges(), "logits");
  require(args.weights, graph.edges(), "weights");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const SoftmaxBackward& args, Workspace workspace) {
  require(args.weights, graph.edges(), "weights");
  require(args.grad_weights, graph.edges(), "grad_weights");
  require(args.grad_logits, graph.edges(), "grad_logits");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const AggregateForward& args, Workspace workspace) {
  check(graph, args);
  require(args.output, graph.targets(), "output");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const AggregateBackward& args, Workspace workspace) {
  check(graph, args.forward);
  require(args.grad_output, graph.targets(), "grad_output");
  require(args.grad_values, graph.sources(), "grad_values");
  submit(graph, args, workspace);
}

void Engine::run(const GraphPlan& graph, const EdgeScoresForward& args, Workspace workspace) {
  check(graph, args.features);
  require(args.edge_scores, graph.edges(), "edge_scores");
  submit(graph, {args.heads}, ScoreEdges{graph.edges(), args}, workspace);
}

void Engine::run(const GraphPlan& graph, const EdgeScoresBackward& args, Workspace workspace) {
  check(graph, args.features);
  check(args.features, args.grad_features);
  require(args.grad_edge_scores, graph.edges(), "grad_edge_scores");
  submit(graph, {args.heads}, ScoreEdgesBackward{graph.edges(), args}, workspace);
}

void Engine::run(const GraphPlan& graph, const DynamicAttentionForward& args, Workspace workspace) {
  check(graph, args);
  const AttendDynamic op{args, dot_product_scale(args.shape.width)};
  submit(graph, args.shape, OnGraph{graph.data().view, op}, workspace);
}

void Engine::run(const GraphPlan& graph, const DynamicAttentionBackward& args,
                 Workspace workspace) {
  const DynamicAttentionForward& forward = args.forward;
  check(graph, forward);
  check(forward.edge_features, args.grad_edge_features);
  require(forward.saved, graph.targets(), "saved");
  require(args.grad_output, graph.targets(), "grad_output");
  if (forward.shape.precision != Precision::fp32) {
    require(forward.unrounded_output, graph.targets(), "unrounded_output");
  }
  require(args.grad_queries, graph.targets(), "grad_queries");
  require(args.grad_keys, graph.sources(), "grad_keys");
  if (forward.scoring == Scoring::gatv2) {
    require(args.grad_attention, forward.shape.heads, "grad_attention");
  } else {
    require(args.grad_values, graph.sources(), "grad_values");
  }
  const AttendDynamicBackward op{args, dot_product_scale(forward.shape.width)};
  submit(graph, forward.shape, OnGraph{graph.data().view, op}, workspace);
}

}  // namespace cugat
