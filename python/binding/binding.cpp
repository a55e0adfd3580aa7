#include "python/binding/binding.h"

#include <exception>
#include <string>

#include "cugat/error.h"

struct CugatPlan {
  cugat::GraphPlan graph;
};

namespace {

using namespace cugat;

/// A plan may be destroyed while Python shuts down, so by then it must have no call back to make.
class LentMemory final : public std::pmr::memory_resource {
 public:
  explicit LentMemory(const CugatAllocator& allocator) : allocator_(allocator) {}
  void leave_blocks_to_lender() { allocator_ = {}; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    void* block = allocator_.allocate(bytes);
    if (block == nullptr) throw Error("not enough memory for the graph's plan");
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    if (allocator_.release != nullptr) allocator_.release(block);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  CugatAllocator allocator_;
};

/// A back end over a borrowed stream owns nothing, so each call makes its own and threads share
/// only the plan, which never changes.
const char* with_backend(const CugatQueue& queue, const Memory& memory, const auto& work) noexcept {
  thread_local std::string message;
  try {
    work(*(queue.cuda ? cuda_backend({.use_stream = true, .stream = queue.stream, .memory = memory})
                      : cpu_backend({.threads = queue.threads, .memory = memory})));
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

/// Runs the operations in order.
const char* run(const CugatQueue* queue, const CugatPlan* plan, const CugatArguments* args,
                const auto&... operations) {
  return with_backend(*queue, nullptr, [&](Backend& backend) {
    const std::size_t needed = backend.saved_bytes(plan->graph.targets(), args->shape);
    if (args->saved != nullptr && args->saved_bytes < needed) {
      throw Error("saved has " + std::to_string(args->saved_bytes) + " bytes, but needs " +
                  std::to_string(needed));
    }
    (backend.run(plan->graph, operations, {args->workspace, args->workspace_bytes}), ...);
  });
}

Scores scores(const CugatArguments& args) {
  return {args.source_scores, args.target_scores, args.edge_scores, args.negative_slope};
}

AttentionForward attention(const CugatArguments& args) {
  return {.shape = args.shape,
          .scores = scores(args),
          .values = args.values,
          .dropout = {args.dropout, args.seed},
          .output = args.output,
          .saved = args.saved};
}

}  // namespace

const char* cugat_plan(const CugatQueue* queue, const CugatAllocator* allocator,
                       const CooView* graph, CugatPlan** plan) {
  const auto memory = std::make_shared<LentMemory>(*allocator);
  return with_backend(*queue, memory, [&](Backend& backend) {
    *plan = new CugatPlan{backend.plan(*graph)};
    memory->leave_blocks_to_lender();
  });
}

void cugat_destroy_plan(CugatPlan* plan) { delete plan; }

const char* cugat_workspace_bytes(const CugatQueue* queue, const CugatPlan* plan,
                                  const Shape* shape, std::size_t* bytes) {
  return with_backend(*queue, nullptr, [&](const Backend& backend) {
    *bytes = backend.workspace_bytes(plan->graph, *shape);
  });
}

const char* cugat_attention(const CugatQueue* queue, const CugatPlan* plan,
                            const CugatArguments* args) {
  return run(queue, plan, args, attention(*args));
}

const char* cugat_attention_backward(const CugatQueue* queue, const CugatPlan* plan,
                                     const CugatArguments* args) {
  return run(queue, plan, args,
             AttentionBackward{.forward = attention(*args),
                               .grad_output = args->grad_output,
                               .grad_values = args->grad_values,
                               .grad_scores = {args->grad_source_scores, args->grad_target_scores,
                                               args->grad_edge_scores}});
}

const char* cugat_weights(const CugatQueue* queue, const CugatPlan* plan,
                          const CugatArguments* args) {
  const Index heads = args->shape.heads;
  return run(queue, plan, args, EdgeLogitsForward{heads, scores(*args), args->weights},
             SoftmaxForward{heads, args->weights, args->weights});
}

const char* cugat_weights_backward(const CugatQueue* queue, const CugatPlan* plan,
                                   const CugatArguments* args) {
  const Index heads = args->shape.heads;
  return run(queue, plan, args,
             SoftmaxBackward{heads, args->weights, args->grad_weights, args->grad_weights},
             EdgeLogitsBackward{.heads = heads,
                                .scores = scores(*args),
                                .grad_logits = args->grad_weights,
                                .grad_scores = {args->grad_source_scores, args->grad_target_scores,
                                                args->grad_edge_scores}});
}

const char* cugat_aggregate_backward(const CugatQueue* queue, const CugatPlan* plan,
                                     const CugatArguments* args) {
  return run(queue, plan, args,
             AggregateBackward{.forward = {.shape = args->shape,
                                           .weights = args->weights,
                                           .values = args->values,
                                           .dropout = {args->dropout, args->seed}},
                               .grad_output = args->grad_output,
                               .grad_values = args->grad_values,
                               .grad_weights = args->grad_weights});
}
