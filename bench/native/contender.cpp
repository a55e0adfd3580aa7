#include "bench/native/contender.h"

#include "bench/native/gpu.h"
#include "bench/native/inputs.h"

namespace cugat::bench {
namespace {

template <class T>
void poison(Engine& backend, const Buffer<T>& buffer) {
  const std::size_t bytes = buffer.size() * sizeof(T);
  const std::vector<std::byte> ones(std::min<std::size_t>(bytes, 1 << 16), std::byte{0xFF});
  backend.copy_to_device(buffer.data(), ones.data(), ones.size());  // NaN in every precision.
  repeat(backend, reinterpret_cast<std::byte*>(buffer.data()), ones.size(), bytes);
}

/// Makes stages from the public operations.
class Stages {
 public:
  Stages(const Workload& workload, const GraphPlan& plan)
      : backend_(workload.rig.engine()),
        plan_(plan),
        workspace_bytes_(backend_.workspace_bytes(plan, workload.shape)),
        workspace_(keep<std::byte>(workspace_bytes_)) {}

  /// An array that lives as long as any stage does.
  template <class T>
  T* keep(std::size_t size) {
    return reinterpret_cast<T*>(
        storage_->emplace_back(backend_.allocate<std::byte>(size * sizeof(T))).data());
  }

  void add(const char* name, const auto& op) {
    const Backend::Workspace workspace(workspace_, workspace_bytes_);
    stages.push_back({name, [&backend = backend_, plan = plan_, op, workspace, storage = storage_] {
                        backend.run(plan, op, workspace);
                      }});
  }

  std::vector<Stage> stages;

 private:
  using Storage = std::vector<Buffer<std::byte>>;
  Engine& backend_;
  GraphPlan plan_;
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  std::size_t workspace_bytes_;
  std::byte* workspace_;
};

std::vector<Stage> fused(const Workload& workload, const GraphPlan& plan, const Arrays& arrays) {
  Stages list(workload, plan);
  AttentionForward forward{.shape = workload.shape,
                           .scores = arrays.scores(),
                           .values = arrays.values.data(),
                           .output = arrays.output.data()};
  if (arrays.has_gradients()) {
    forward.saved =
        list.keep<std::byte>(workload.rig.engine().saved_bytes(plan.targets(), workload.shape));
  }
  list.add("forward", forward);
  if (arrays.has_gradients()) {
    list.add("backward", AttentionBackward{forward, arrays.grad_output.data(),
                                           arrays.grad_values.data(), arrays.grad_scores()});
  }
  return list.stages;
}

std::vector<Stage> staged(const Workload& workload, const GraphPlan& plan, const Arrays& arrays) {
  Stages list(workload, plan);
  const Index heads = workload.shape.heads;
  const std::size_t edge_values = static_cast<std::size_t>(plan.edges()) * heads;
  auto* weights = list.keep<float>(edge_values);
  const AggregateForward aggregate{.shape = workload.shape,
                                   .weights = weights,
                                   .values = arrays.values.data(),
                                   .output = arrays.output.data()};
  list.add("logits", EdgeLogitsForward{heads, arrays.scores(), weights});
  list.add("softmax", SoftmaxForward{heads, weights, weights});
  list.add("aggregate", aggregate);
  if (arrays.has_gradients()) {
    auto* gradients = list.keep<float>(edge_values);
    list.add("aggregate-backward", AggregateBackward{aggregate, arrays.grad_output.data(),
                                                     arrays.grad_values.data(), gradients});
    list.add("softmax-backward", SoftmaxBackward{heads, weights, gradients, gradients});
    list.add("logits-backward",
             EdgeLogitsBackward{heads, arrays.scores(), gradients, arrays.grad_scores()});
  }
  return list.stages;
}

/// An upper bound on what a contender holds.
double max_bytes(Method method, const Workload& workload, bool backward) {
  const Shape& shape = workload.shape;
  const double nodes = workload.graph.nodes();
  const double edges = workload.graph.edges();
  const double features = nodes * shape.heads * shape.width;
  const bool widened = !workload.rig.on_gpu() && shape.precision != Precision::fp32;
  const int edge_arrays = method == Method::fused    ? 0
                          : !backward                ? 1
                          : method == Method::staged ? 2
                                                     : 3;
  return features * static_cast<double>(element_bytes(shape.precision)) * (backward ? 4 : 2) +
         features * ((backward ? 4 : 0) + (widened ? 16 : 0)) + 64 * nodes * shape.heads +
         edges * (4.0 * shape.heads * edge_arrays + (method == Method::cusparse ? 24 : 0));
}

}  // namespace

Arrays::Arrays(const Workload& workload, bool by_head, bool backward) : head_major(by_head) {
  Engine& backend = workload.rig.engine();
  source_scores = backend.upload(workload.source_scores);
  target_scores = backend.upload(workload.target_scores);
  values = workload.values.upload(backend, head_major);
  output = backend.allocate<std::byte>(values.size());
  if (!backward) return;
  grad_output = workload.grad_output.upload(backend, head_major);
  grad_values = backend.allocate<std::byte>(values.size());
  grad_source = backend.allocate<float>(source_scores.size());
  grad_target = backend.allocate<float>(target_scores.size());
}

void Arrays::poison_results(Engine& backend) const {
  poison(backend, output);
  poison(backend, grad_values);
  poison(backend, grad_source);
  poison(backend, grad_target);
}

Contender make_contender(Method method, const Workload& workload, const GraphPlan& plan,
                         bool backward) {
  skip_unless_fits(max_bytes(method, workload, backward), workload.rig.engine().free_bytes());
  Arrays arrays(workload, method == Method::cusparse, backward);
  std::vector<Stage> stages = method == Method::fused    ? fused(workload, plan, arrays)
                              : method == Method::staged ? staged(workload, plan, arrays)
                                                         : gpu::cusparse_pipeline(workload, arrays);
  return {std::move(arrays), std::move(stages)};
}

}  // namespace cugat::bench
