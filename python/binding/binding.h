// The attention operations as a C interface, which python/cugat/_native.py loads with ctypes.
// It knows neither Python nor PyTorch, so one build serves every version of both.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cugat/backend.h"

// The one struct that Python shares. This list declares it here and describes it to Python.
// A function reads the fields that it needs; cugat/ops.h gives the arrays' shapes.
#define CUGAT_CALL_FIELDS(FIELD)                                       \
  FIELD(bool, cuda) /* If set, the caller makes the device current. */ \
  FIELD(int, threads)                                                  \
  FIELD(CUstream_st*, stream)                                          \
  FIELD(cugat::GraphPlan*, plan)                                       \
  FIELD(int, heads)                                                    \
  FIELD(int, width)                                                    \
  FIELD(int, precision) /* A cugat::Precision. */                      \
  FIELD(float, negative_slope)                                         \
  FIELD(float, dropout)                                                \
  FIELD(const std::uint64_t*, seed)                                    \
  FIELD(const void*, values)                                           \
  FIELD(const float*, source_scores)                                   \
  FIELD(const float*, target_scores)                                   \
  FIELD(const float*, edge_scores)                                     \
  FIELD(void*, output)                                                 \
  FIELD(float*, weights)                                               \
  FIELD(const void*, grad_output)                                      \
  FIELD(void*, grad_values)                                            \
  FIELD(float*, grad_source_scores)                                    \
  FIELD(float*, grad_target_scores)                                    \
  FIELD(float*, grad_edge_scores)                                      \
  FIELD(float*, grad_weights)                                          \
  FIELD(void*, saved)                                                  \
  FIELD(std::size_t, saved_bytes)                                      \
  FIELD(std::byte*, workspace)                                         \
  FIELD(std::size_t, workspace_bytes)

struct CugatCall {
#define CUGAT_DECLARE(type, name) type name;
  CUGAT_CALL_FIELDS(CUGAT_DECLARE)
#undef CUGAT_DECLARE
};

#pragma GCC visibility push(default)
extern "C" {

/// CugatCall's fields in order, as "bool cuda;int threads;...".
const char* cugat_call_fields();

/// The caller's allocator. Blocks are 256-byte aligned; null reports a failure.
using CugatAllocate = void*(std::size_t bytes);
using CugatRelease = void(void* block);

// These return null, or an error message that lasts until this thread's next call.

/// Sets `call->plan`. The allocator is used during this call only. The blocks that have not been
/// released by its end hold the plan: the caller keeps them for as long as it keeps the plan.
const char* cugat_plan(CugatCall* call, int sources, int targets, int edges,
                       const cugat::Index* edge_sources, const cugat::Index* edge_targets,
                       CugatAllocate* allocate, CugatRelease* release);
/// Sets `call->workspace_bytes`.
const char* cugat_workspace_bytes(CugatCall* call);

const char* cugat_attention(const CugatCall* call);
const char* cugat_attention_backward(const CugatCall* call);
/// The attention weights before dropout.
const char* cugat_weights(const CugatCall* call);
/// Uses `grad_weights` as scratch.
const char* cugat_weights_backward(const CugatCall* call);
const char* cugat_aggregate_backward(const CugatCall* call);

void cugat_destroy_plan(cugat::GraphPlan* plan);
}
#pragma GCC visibility pop
