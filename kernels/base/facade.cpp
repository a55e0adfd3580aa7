// The public operations: each checks its arguments and hands them to the engine.
#include <cmath>
#include <cstdint>

#include "kernels/base/engine.h"
#include "kernels/base/fail.h"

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

void check(const GraphPlan& graph, const Scores& scores) {
  require(scores.source, graph.sources(), "scores.source");
  require(scores.target, graph.targets(), "scores.target");
  if (!std::isfinite(scores.negative_slope)) {
    fail("the negative slope must be finite, not ", scores.negative_slope);
  }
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

template <class Args>
void Engine::submit(const GraphPlan& graph, const Args& args, Workspace workspace) {
  if (graph.data().on_cpu != on_cpu()) fail("the graph plan was built for another device");
  const std::size_t needed = workspace_bytes(graph, shape_of(args));
  if (workspace.size() < needed) {
    fail("the workspace has ", workspace.size(), " bytes, but needs ", needed);
  }
  require_aligned(workspace.data(), "the workspace");
  enqueue(OnGraph{graph.data().view, args}, workspace.data());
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

}  // namespace cugat
