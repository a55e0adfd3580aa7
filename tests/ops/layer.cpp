#include "tests/ops/layer.h"

#include <numeric>

namespace cugat::test {

GraphPlan plan_coo(Backend& backend, const Edges& graph) {
  const Buffer<Index> from = backend.upload(graph.from);
  const Buffer<Index> to = backend.upload(graph.to);
  return backend.plan(CooView{graph.sources, graph.targets, graph.size(), from.data(), to.data()});
}

GraphPlan plan_csr(Backend& backend, const Edges& graph) {
  std::vector<Index> offsets(graph.targets + 1);
  for (const Index target : graph.to) ++offsets[target + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const Buffer<Index> rows = backend.upload(offsets);
  const Buffer<Index> from = backend.upload(graph.from);
  return backend.plan(
      CsrView{graph.sources, graph.targets, graph.size(), rows.data(), from.data()});
}

Layer::Layer(Backend& backend, const Problem& problem, GraphPlan plan,
             const std::string& misaligned)
    : Arrays(backend, std::move(plan), misaligned), settings_(problem) {
  const Shape& shape = problem.shape;
  for (const std::string prefix : {"", "grad_"}) {
    add(prefix + "source", problem.source.size());
    add(prefix + "target", problem.target.size());
    add(prefix + "edge", problem.edge.size());
    add(prefix + "logits", problem.graph.from.size() * shape.heads);
    add(prefix + "weights", problem.graph.from.size() * shape.heads);
    add(prefix + "values", problem.values.size(), shape.precision);
    add(prefix + "output", problem.grad_output.size(), shape.precision);
  }
  add_scratch("saved", backend.saved_bytes(problem.graph.targets, shape));
  add_scratch("workspace", backend.workspace_bytes(plan_, shape));
  set_seed(problem.seed);
  write("source", problem.source);
  write("target", problem.target);
  write("edge", problem.edge);
  write("values", problem.values);
  write("grad_output", problem.grad_output);
}

AttentionForward Layer::attention_forward() const {
  return {.shape = settings_.shape,
          .scores = {floats("source"), floats("target"), floats("edge"), settings_.negative_slope},
          .values = data("values"),
          .dropout = {settings_.dropout, seed(), settings_.site},
          .output = data("output"),
          .saved = data("saved")};
}

AttentionBackward Layer::attention_backward() const {
  return {.forward = attention_forward(),
          .grad_output = data("grad_output"),
          .grad_values = data("grad_values"),
          .grad_scores = {floats("grad_source"), floats("grad_target"), floats("grad_edge")}};
}

AggregateBackward Layer::aggregate_backward() const {
  return {.forward = {.shape = settings_.shape,
                      .weights = floats("weights"),
                      .values = data("values"),
                      .dropout = attention_forward().dropout,
                      .output = data("output")},
          .grad_output = data("grad_output"),
          .grad_values = data("grad_values"),
          .grad_weights = floats("grad_weights")};
}

void Layer::enqueue(Kernels kernels) {
  const AttentionBackward fused = attention_backward();
  if (kernels == Kernels::fused) {
    run(fused.forward);
    run(fused);
    return;
  }
  const Index heads = settings_.shape.heads;
  run(EdgeLogitsForward{heads, fused.forward.scores, floats("logits")});
  run(SoftmaxForward{heads, floats("logits"), floats("weights")});
  run(aggregate_backward().forward);
  run(aggregate_backward());
  run(SoftmaxBackward{heads, floats("weights"), floats("grad_weights"), floats("grad_logits")});
  run(EdgeLogitsBackward{heads, fused.forward.scores, floats("grad_logits"), fused.grad_scores});
}

Results Layer::results(Kernels kernels) const {
  Results results;
  for (const char* name : {"output", "grad_values", "grad_source", "grad_target", "grad_edge"}) {
    results[name] = read(name);
  }
  if (kernels == Kernels::fused) return results;
  for (const char* name : {"logits", "weights", "grad_weights", "grad_logits"}) {
    results[name] = read(name);
  }
  return results;
}

Results Layer::solve(Kernels kernels) {
  poison_scratch_ = true;
  enqueue(kernels);
  poison_scratch_ = false;
  return results(kernels);
}

}  // namespace cugat::test
