// Plans and the attention operations, for python/cugat/_ops/_native.py.
#include "python/binding/binding.h"

#include <algorithm>
#include <vector>

#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"

namespace {

using namespace cugat;

/// The caller's allocator. Blocks are 256-byte aligned; null reports a failure.
using Allocate = void*(std::size_t bytes);
using Release = void(void* block);

/// A plan may be destroyed while Python shuts down, so by then it must have no call back to make.
class LentMemory final : public std::pmr::memory_resource {
 public:
  LentMemory(Allocate* lend, Release* release) : lend_(lend), release_(release) {}
  void leave_blocks_to_lender() { release_ = nullptr; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = lend_(bytes);
    if (block == nullptr) fail("not enough memory for the graph's plan");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (release_ != nullptr) release_(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Allocate* lend_;
  Release* release_;
};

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
        fail("edge ", edge, " has an index outside the graph");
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
  return with_engine(call, nullptr, [&](Backend& backend) {
    const std::size_t needed = backend.saved_bytes(call->plan->targets(), shape(call));
    if (call->saved != nullptr && call->saved_bytes < needed) {
      fail("saved has ", call->saved_bytes, " bytes, but needs ", needed);
    }
    (backend.run(*call->plan, operations, {call->workspace, call->workspace_bytes}), ...);
  });
}

/// The projections are not among Backend's operations, so nothing else checks their arguments.
const char* project(const CugatCall* call, const auto& args, const void* from, const void* to) {
  return with_engine(call, nullptr, [&](Engine& engine) {
    const auto misaligned = [](const void* array) {
      return reinterpret_cast<std::uintptr_t>(array) % 16 != 0;
    };
    check_shape(shape(call));
    if (call->heads != 1 || call->width % kWidthMultiple != 0 || misaligned(from) ||
        misaligned(to)) {
      fail("a sparse product needs one head, and rows that are padded and aligned");
    }
    if (call->plan->data().on_cpu != engine.on_cpu()) {
      fail("the graph plan was built for another device");
    }
    const Operation op = OnGraph{call->plan->data().view, args};
    if (call->workspace_bytes < engine.workspace_bytes(op)) fail("the workspace is too small");
    engine.enqueue(op, call->workspace);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// CugatCall's fields in order, as "bool cuda;int threads;...".
const char* cugat_call_fields() {
#define CUGAT_DESCRIBE(type, name) #type " " #name ";"
  return CUGAT_CALL_FIELDS(CUGAT_DESCRIBE);
#undef CUGAT_DESCRIBE
}

/// Sets `call->plan`, from a [2, edges] array. The allocator is used during this call only. The
/// blocks that it has not released by then hold the plan: the caller keeps them with the plan.
///
/// `by_clusters` is for a square graph whose indices are known to be in range. Its plan takes the
/// rows cluster by cluster, and is null if that would not pay: see kernels/base/graph/node_order.h.
const char* cugat_plan(CugatCall* call, int sources, int targets, int edges,
                       const Index* edge_index, bool by_clusters, Allocate* allocate,
                       Release* release) {
  const auto memory = std::make_shared<LentMemory>(allocate, release);
  return with_engine(call, memory, [&](Engine& engine) {
    const CooView graph{sources, targets, edges, edge_index, edge_index + edges};
    if (!by_clusters) {
      call->plan = new GraphPlan(static_cast<Backend&>(engine).plan(graph));
    } else if (const std::vector<Index> order = better_order(engine, graph); !order.empty()) {
      call->plan = new GraphPlan(engine.plan_in_order(graph, order));
    }
    memory->leave_blocks_to_lender();
  });
}

/// The same from an array in the host's memory. Unless `loops` is negative, it leaves out the self
/// loops and appends one for each of the first `loops` nodes. It also sets `call->edges` to the
/// number that result. Without an allocator it uses the back end's own.
const char* cugat_plan_from_host(CugatCall* call, int sources, int targets, int edges,
                                 const std::int64_t* edge_index, int loops, Allocate* allocate,
                                 Release* release) {
  const auto memory =
      allocate != nullptr ? std::make_shared<LentMemory>(allocate, release) : nullptr;
  return with_engine(call, memory, [&](Backend& backend) {
    const HostEdges ends({sources, targets, edges}, edge_index, loops);
    call->plan = new GraphPlan(backend.plan_from_host(
        {sources, targets, std::ssize(ends.sources), ends.sources.data(), ends.targets.data()}));
    call->edges = call->plan->edges();
    if (memory) memory->leave_blocks_to_lender();
  });
}

/// If not, there is no plan by clusters.
bool cugat_is_large_enough_to_order(int nodes, int edges) {
  return !is_too_small_to_order({nodes, nodes, edges});
}

void cugat_destroy_plan(GraphPlan* plan) { delete plan; }

/// Sets `call->workspace_bytes`. `full` is for the edge scores and for dynamic attention.
const char* cugat_workspace_bytes(CugatCall* call, bool full) {
  return with_engine(call, nullptr, [&](const Backend& backend) {
    call->workspace_bytes =
        full ? backend.workspace_bytes(*call->plan, shape(call), call->edge_feature_count)
             : backend.workspace_bytes(*call->plan, shape(call));
  });
}

const char* cugat_attention(const CugatCall* call) { return run(call, attention(call)); }

const char* cugat_attention_backward(const CugatCall* call) {
  return run(call, AttentionBackward{.forward = attention(call),
                                     .grad_output = call->grad_output,
                                     .grad_values = call->grad_values,
                                     .grad_scores = grad_scores(call)});
}

/// The attention weights before dropout.
const char* cugat_weights(const CugatCall* call) {
  return run(call, EdgeLogitsForward{call->heads, scores(call), call->weights},
             SoftmaxForward{call->heads, call->weights, call->weights});
}

/// Uses `grad_weights` as scratch.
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

/// output = matrix x values, in float32. The matrix has a row for each target, a column for each
/// source, and `weights` [edges] as its entries. There is one head, of a width that is a multiple
/// of 8, and the dense arrays are 16-byte aligned.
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
}
#pragma GCC visibility pop
