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
    : backend_(backend), settings_(problem), plan_(std::move(plan)) {
  const Shape& shape = problem.shape;
  const auto add_bytes = [&](const std::string& name, std::size_t bytes, std::size_t skip = 0,
                             Precision precision = Precision::fp32) {
    Buffer<std::byte> buffer = backend.allocate<std::byte>(skip + bytes);
    std::byte* const start = buffer.data() + skip;
    arrays_.emplace(name, Array{std::move(buffer), start, bytes, precision});
    poison(name);
  };
  const auto add = [&](const std::string& name, std::size_t size,
                       Precision precision = Precision::fp32) {
    const std::size_t skip =
        size > 0 && name.starts_with(misaligned) ? element_bytes(precision) : 0;
    add_bytes(name, size * element_bytes(precision), skip, precision);
  };
  for (const std::string prefix : {"", "grad_"}) {
    add(prefix + "source", problem.source.size());
    add(prefix + "target", problem.target.size());
    add(prefix + "edge", problem.edge.size());
    add(prefix + "logits", problem.graph.from.size() * shape.heads);
    add(prefix + "weights", problem.graph.from.size() * shape.heads);
    add(prefix + "values", problem.values.size(), shape.precision);
    add(prefix + "output", problem.grad_output.size(), shape.precision);
  }
  // These two are promised 16-byte alignment and no more.
  add_bytes("saved", backend.saved_bytes(problem.graph.targets, shape), 16);
  add_bytes("workspace", backend.workspace_bytes(plan_, shape), 16);
  add_bytes("seed", sizeof problem.seed);
  set_seed(problem.seed);
  write("source", problem.source);
  write("target", problem.target);
  write("edge", problem.edge);
  write("values", problem.values);
  write("grad_output", problem.grad_output);
}

void Layer::poison(const std::string& name) {
  const std::vector<std::byte> ones(arrays_.at(name).bytes, std::byte{0xFF});
  backend_.copy_to_device(data(name), ones.data(), ones.size());
}

void Layer::write(const std::string& name, const std::vector<float>& numbers) {
  const std::vector<std::byte> bytes = encode(numbers, arrays_.at(name).precision);
  backend_.copy_to_device(data(name), bytes.data(), bytes.size());
}

std::vector<double> Layer::read(const std::string& name) const {
  const Array& array = arrays_.at(name);
  return decode(backend_.download(array.data, array.bytes), array.precision);
}

void Layer::set_seed(std::uint64_t seed) {
  backend_.copy_to_device(data("seed"), &seed, sizeof seed);
}

Backend::Workspace Layer::workspace() const {
  const Array& array = arrays_.at("workspace");
  return {array.data, array.bytes};
}

AttentionForward Layer::attention_forward() const {
  return {.shape = settings_.shape,
          .scores = {floats("source"), floats("target"), floats("edge"), settings_.negative_slope},
          .values = data("values"),
          .dropout = {settings_.dropout, static_cast<std::uint64_t*>(data("seed")), settings_.site},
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
