#include "python/binding/binding.h"
#include "python/binding/torch_engine.h"

#include <algorithm>
#include <string>
#include <vector>

#include "cugat/error.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/engine.h"
#include "python/binding/guard.h"

namespace {

using namespace cugat;

/// A plan may be destroyed while Python shuts down, so by then it must have no call back to make.
class LentMemory final : public std::pmr::memory_resource {
 public:
  LentMemory(CugatAllocate* lend, CugatRelease* release) : lend_(lend), release_(release) {}
  void leave_blocks_to_lender() { release_ = nullptr; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = lend_(bytes);
    if (block == nullptr) throw Error("not enough memory for the graph's plan");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (release_ != nullptr) release_(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  CugatAllocate* lend_;
  CugatRelease* release_;
};

/// A back end over a borrowed stream owns nothing, so each call makes its own and threads share
/// only the plan, which never changes.
const char* with_backend(const CugatCall* call, const Memory& memory, const auto& work) noexcept {
  return guarded([&] {
    work(*(call->cuda ? cuda_backend({.use_stream = true, .stream = call->stream, .memory = memory})
                      : torch_cpu_engine(call->threads, memory)));
  });
}

/// Two rows of 32-bit indices, made as cugat_plan_from_host describes.
struct HostEdges {
  std::vector<Index> sources;
  std::vector<Index> targets;

  HostEdges(const CooView& sizes, const std::int64_t* edge_index, int loops) {
    sources.reserve(sizes.edges + std::max(loops, 0));
    targets.reserve(sources.capacity());
    for (std::int64_t edge = 0; edge < sizes.edges; ++edge) {
      const std::int64_t source = edge_index[edge];
      const std::int64_t target = edge_index[sizes.edges + edge];
      // Checked first: narrowing could wrap a bad index into range, and a bad loop would vanish.
      if (source < 0 || source >= sizes.sources || target < 0 || target >= sizes.targets) {
        throw Error("edge " + std::to_string(edge) + " has an index outside the graph");
      }
      if (loops < 0 || source != target)
        add(static_cast<Index>(source), static_cast<Index>(target));
    }
    for (Index node = 0; node < loops; ++node) add(node, node);
  }

  void add(Index source, Index target) {
    sources.push_back(source);
    targets.push_back(target);
  }
};

Shape shape(const CugatCall* call) {
  return {call->heads, call->width, static_cast<Precision>(call->precision)};
}

Scores scores(const CugatCall* call) {
  return {call->source_scores, call->target_scores, call->edge_scores, call->negative_slope};
}

ScoreGradients grad_scores(const CugatCall* call) {
  return {call->grad_source_scores, call->grad_target_scores, call->grad_edge_scores};
}

AttentionForward attention(const CugatCall* call) {
  return {.shape = shape(call),
          .scores = scores(call),
          .values = call->values,
          .dropout = {call->dropout, call->seed},
          .output = call->output,
          .saved = call->saved};
}

EdgeFeatures edge_features(const CugatCall* call) {
  return {call->edge_feature_count, call->edge_features, call->edge_projection};
}

EdgeFeatureGradients grad_edge_features(const CugatCall* call) {
  return {call->grad_edge_features, call->grad_edge_projection};
}

DynamicAttentionForward dynamic_attention(const CugatCall* call) {
  return {.shape = shape(call),
          .scoring = call->attention != nullptr ? Scoring::gatv2 : Scoring::dot,
          .queries = call->queries,
          .keys = call->keys,
          .values = call->values,
          .attention = call->attention,
          .negative_slope = call->negative_slope,
          .edge_features = edge_features(call),
          .dropout = {call->dropout, call->seed},
          .output = call->output,
          .saved = call->statistics,
          .weights = call->weights,
          .unrounded_output = call->unrounded_output};
}

/// Runs the operations in order.
const char* run(const CugatCall* call, const auto&... operations) {
  return with_backend(call, nullptr, [&](Backend& backend) {
    const std::size_t needed = backend.saved_bytes(call->plan->targets(), shape(call));
    if (call->saved != nullptr && call->saved_bytes < needed) {
      throw Error("saved has " + std::to_string(call->saved_bytes) + " bytes, but needs " +
                  std::to_string(needed));
    }
    (backend.run(*call->plan, operations, {call->workspace, call->workspace_bytes}), ...);
  });
}

/// The projections are not among Backend's operations, so nothing else checks their arguments.
const char* project(const CugatCall* call, const auto& args, const void* from, const void* to) {
  return with_backend(call, nullptr, [&](Backend& backend) {
    auto& engine = static_cast<Engine&>(backend);
    const auto misaligned = [](const void* array) {
      return reinterpret_cast<std::uintptr_t>(array) % 16 != 0;
    };
    check_shape(shape(call));
    if (call->heads != 1 || call->width % kWidthMultiple != 0 || misaligned(from) ||
        misaligned(to)) {
      throw Error("a sparse product needs one head, and rows that are padded and aligned");
    }
    if (call->plan->data().on_cpu != engine.on_cpu()) {
      throw Error("the graph plan was built for another device");
    }
    const Operation op = OnGraph{call->plan->data().view, args};
    if (call->workspace_bytes < engine.workspace_bytes(op))
      throw Error("the workspace is too small");
    engine.enqueue(op, call->workspace);
  });
}

}  // namespace

const char* cugat_call_fields() {
#define CUGAT_DESCRIBE(type, name) #type " " #name ";"
  return CUGAT_CALL_FIELDS(CUGAT_DESCRIBE);
#undef CUGAT_DESCRIBE
}

const char* cugat_plan(CugatCall* call, int sources, int targets, int edges,
                       const Index* edge_sources, const Index* edge_targets,
                       CugatAllocate* allocate, CugatRelease* release) {
  const auto memory = std::make_shared<LentMemory>(allocate, release);
  return with_backend(call, memory, [&](Backend& backend) {
    call->plan =
        new GraphPlan(backend.plan(CooView{sources, targets, edges, edge_sources, edge_targets}));
    memory->leave_blocks_to_lender();
  });
}

const char* cugat_plan_from_host(CugatCall* call, int sources, int targets, int edges,
                                 const std::int64_t* edge_index, int loops, CugatAllocate* allocate,
                                 CugatRelease* release) {
  const auto memory =
      allocate != nullptr ? std::make_shared<LentMemory>(allocate, release) : nullptr;
  return with_backend(call, memory, [&](Backend& backend) {
    const HostEdges ends({sources, targets, edges}, edge_index, loops);
    call->plan = new GraphPlan(backend.plan_from_host(
        {sources, targets, std::ssize(ends.sources), ends.sources.data(), ends.targets.data()}));
    call->edges = call->plan->edges();
    if (memory) memory->leave_blocks_to_lender();
  });
}

const char* cugat_plan_by_clusters(CugatCall* call, int sources, int targets, int edges,
                                   const Index* edge_sources, const Index* edge_targets,
                                   CugatAllocate* allocate, CugatRelease* release) {
  const auto memory = std::make_shared<LentMemory>(allocate, release);
  return with_backend(call, memory, [&](Backend& backend) {
    auto& engine = static_cast<Engine&>(backend);
    const CooView graph{sources, targets, edges, edge_sources, edge_targets};
    const std::vector<Index> order = better_order(engine, graph);
    call->plan = order.empty() ? nullptr : new GraphPlan(engine.plan_in_order(graph, order));
    memory->leave_blocks_to_lender();
  });
}

bool cugat_is_large_enough_to_order(int nodes, int edges) {
  return !is_too_small_to_order({nodes, nodes, edges});
}

void cugat_destroy_plan(GraphPlan* plan) { delete plan; }

const char* cugat_workspace_bytes(CugatCall* call) {
  return with_backend(call, nullptr, [&](const Backend& backend) {
    call->workspace_bytes = backend.workspace_bytes(*call->plan, shape(call));
  });
}

const char* cugat_attention(const CugatCall* call) { return run(call, attention(call)); }

const char* cugat_attention_backward(const CugatCall* call) {
  return run(call, AttentionBackward{.forward = attention(call),
                                     .grad_output = call->grad_output,
                                     .grad_values = call->grad_values,
                                     .grad_scores = grad_scores(call)});
}

const char* cugat_weights(const CugatCall* call) {
  return run(call, EdgeLogitsForward{call->heads, scores(call), call->weights},
             SoftmaxForward{call->heads, call->weights, call->weights});
}

const char* cugat_weights_backward(const CugatCall* call) {
  return run(call,
             SoftmaxBackward{call->heads, call->weights, call->grad_weights, call->grad_weights},
             EdgeLogitsBackward{call->heads, scores(call), call->grad_weights, grad_scores(call)});
}

const char* cugat_aggregate_backward(const CugatCall* call) {
  return run(call, AggregateBackward{.forward = {.shape = shape(call),
                                                 .weights = call->weights,
                                                 .values = call->values,
                                                 .dropout = {call->dropout, call->seed}},
                                     .grad_output = call->grad_output,
                                     .grad_values = call->grad_values,
                                     .grad_weights = call->grad_weights});
}

const char* cugat_sparse_product(const CugatCall* call) {
  auto* output = static_cast<float*>(call->output);
  const ProjectSparse args{.input = {call->weights},
                           .weight = static_cast<const float*>(call->values),
                           .output = {.rows = call->plan->targets(),
                                      .heads = call->heads,
                                      .width = call->width,
                                      .projected = output,
                                      .values = output}};
  return project(call, args, call->values, output);
}

const char* cugat_sparse_product_backward(const CugatCall* call) {
  const ProjectSparseBackward args{.input = {call->weights},
                                   .heads = call->heads,
                                   .width = call->width,
                                   .grad_projected = static_cast<const float*>(call->grad_output),
                                   .grad_weight = static_cast<float*>(call->grad_values)};
  return project(call, args, call->grad_output, call->grad_values);
}

const char* cugat_full_workspace_bytes(CugatCall* call) {
  return with_backend(call, nullptr, [&](const Backend& backend) {
    call->workspace_bytes =
        backend.workspace_bytes(*call->plan, shape(call), call->edge_feature_count);
  });
}

const char* cugat_edge_scores(const CugatCall* call) {
  return run(call, EdgeScoresForward{call->heads, edge_features(call), call->edge_scores});
}

const char* cugat_edge_scores_backward(const CugatCall* call) {
  return run(call, EdgeScoresBackward{call->heads, edge_features(call), call->grad_edge_scores,
                                      grad_edge_features(call)});
}

const char* cugat_dynamic_attention(const CugatCall* call) {
  return run(call, dynamic_attention(call));
}

const char* cugat_dynamic_attention_backward(const CugatCall* call) {
  return run(call, DynamicAttentionBackward{.forward = dynamic_attention(call),
                                            .grad_output = call->grad_output,
                                            .grad_queries = call->grad_queries,
                                            .grad_keys = call->grad_keys,
                                            .grad_values = call->grad_values,
                                            .grad_attention = call->grad_attention,
                                            .grad_edge_features = grad_edge_features(call)});
}
