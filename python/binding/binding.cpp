#include "python/binding/binding.h"

#include <exception>
#include <string>

#include "cugat/error.h"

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
  thread_local std::string message;
  try {
    work(*(call->cuda ? cuda_backend({.use_stream = true, .stream = call->stream, .memory = memory})
                      : cpu_backend({.threads = call->threads, .memory = memory})));
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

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
