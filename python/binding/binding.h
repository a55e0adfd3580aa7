// What the files of the binding share. They are a C interface, which Python loads with ctypes. It
// knows neither Python nor PyTorch, so one build serves every version of both.
//
// A function that takes a CugatCall returns null, or an error message that lasts until this
// thread's next call.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>

#include "cugat/backend.h"
#include "kernels/cpu/runtime/engine.h"

// The one struct that Python shares. This list declares it here and describes it to Python.
// A function reads the fields that it needs; cugat/ops.h gives the arrays' shapes.
#define CUGAT_CALL_FIELDS(FIELD)                                                            \
  FIELD(bool, cuda) /* If set, the caller makes the device current. */                      \
  FIELD(int, threads)                                                                       \
  FIELD(CUstream_st*, stream)                                                               \
  FIELD(cugat::GraphPlan*, plan)                                                            \
  FIELD(int, edges)                                                                         \
  FIELD(int, heads)                                                                         \
  FIELD(int, width)                                                                         \
  FIELD(int, edge_feature_count)                                                            \
  FIELD(int, precision) /* A cugat::Precision. */                                           \
  FIELD(float, negative_slope)                                                              \
  FIELD(float, dropout)                                                                     \
  FIELD(const std::uint64_t*, seed)                                                         \
  FIELD(const void*, values)                                                                \
  FIELD(const void*, queries)                                                               \
  FIELD(const void*, keys)                                                                  \
  FIELD(const float*, attention) /* Given for GATv2, and null for dot products. */          \
  FIELD(const float*, edge_features)                                                        \
  FIELD(const float*, edge_projection)                                                      \
  FIELD(const float*, source_scores)                                                        \
  FIELD(const float*, target_scores)                                                        \
  FIELD(float*, edge_scores)                                                                \
  FIELD(void*, output)                                                                      \
  FIELD(float*, weights)                                                                    \
  FIELD(const void*, grad_output)                                                           \
  FIELD(void*, grad_values)                                                                 \
  FIELD(void*, grad_queries)                                                                \
  FIELD(void*, grad_keys)                                                                   \
  FIELD(float*, grad_attention)                                                             \
  FIELD(float*, grad_edge_features)                                                         \
  FIELD(float*, grad_edge_projection)                                                       \
  FIELD(float*, grad_source_scores)                                                         \
  FIELD(float*, grad_target_scores)                                                         \
  FIELD(float*, grad_edge_scores)                                                           \
  FIELD(float*, grad_weights)                                                               \
  /* A whole layer's. */                                                                    \
  FIELD(int, inputs)                                                                        \
  FIELD(const float*, input)   /* [nodes, inputs] */                                        \
  FIELD(const float*, weight)  /* [heads * width, inputs] */                                \
  FIELD(float*, source_vector) /* [heads, width] */                                         \
  FIELD(float*, target_vector)                                                              \
  FIELD(const float*, bias) /* [heads * width], optional. */                                \
  FIELD(float*, joined)     /* [nodes, heads * width]: the output plus the bias. */         \
  FIELD(const float*, grad_joined)                                                          \
  FIELD(float*, grad_input) /* Optional. */                                                 \
  FIELD(float*, grad_weight)                                                                \
  FIELD(float*, grad_source_vector)                                                         \
  FIELD(float*, grad_target_vector)                                                         \
  FIELD(float*, grad_bias)                                                                  \
  FIELD(int, maps)                 /* The linear maps of GATv2 or dot-product attention. */ \
  FIELD(const float*, map_weights) /* [maps, heads * width, inputs] */                      \
  FIELD(const float*, map_biases)  /* [maps, heads * width], optional. */                   \
  FIELD(float*, grad_map_weights)                                                           \
  FIELD(float*, grad_map_biases)                                                            \
  /* What a forward pass leaves for the backward pass, and scratch. */                      \
  FIELD(float*, statistics) /* DynamicAttentionForward::saved */                            \
  FIELD(float*, unrounded_output)                                                           \
  FIELD(void*, saved)                                                                       \
  FIELD(std::size_t, saved_bytes)                                                           \
  FIELD(std::byte*, workspace)                                                              \
  FIELD(std::size_t, workspace_bytes)

struct CugatCall {
#define CUGAT_DECLARE(type, name) type name;
  CUGAT_CALL_FIELDS(CUGAT_DECLARE)
#undef CUGAT_DECLARE
};

namespace cugat {

/// Runs `work`. Returns null, or what it threw.
const char* guarded(const auto& work) noexcept {
  thread_local std::string message;
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}

/// It runs on OpenMP's threads, which are PyTorch's, so that two pools never compete for the cores.
inline std::unique_ptr<Engine> torch_cpu_engine(int threads, const Memory& memory = {}) {
  return std::make_unique<cpu::CpuEngine>(CpuOptions{threads, memory}, cpu::Threads::openmp);
}

/// An engine over a borrowed stream owns nothing, so each call makes its own and threads share
/// only the plan, which never changes.
const char* with_engine(const CugatCall* call, const Memory& memory, const auto& work) noexcept {
  return guarded([&] {
    const std::unique_ptr<Backend> backend =
        call->cuda ? cuda_backend({.use_stream = true, .stream = call->stream, .memory = memory})
                   : torch_cpu_engine(call->threads, memory);
    work(static_cast<Engine&>(*backend));
  });
}

}  // namespace cugat
