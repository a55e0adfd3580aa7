// The attention operations as a C interface, which python/cugat/_ops/_native.py loads with ctypes.
// It knows neither Python nor PyTorch, so one build serves every version of both.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cugat/backend.h"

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

#pragma GCC visibility push(default)
extern "C" {

/// CugatCall's fields in order, as "bool cuda;int threads;...".
const char* cugat_call_fields();

/// If not, cugat_plan_by_clusters gives no plan.
bool cugat_is_large_enough_to_order(int nodes, int edges);

/// The caller's allocator. Blocks are 256-byte aligned; null reports a failure.
using CugatAllocate = void*(std::size_t bytes);
using CugatRelease = void(void* block);

// These return null, or an error message that lasts until this thread's next call.

/// Sets `call->plan`. The allocator is used during this call only. The blocks that have not been
/// released by its end hold the plan: the caller keeps them for as long as it keeps the plan.
const char* cugat_plan(CugatCall* call, int sources, int targets, int edges,
                       const cugat::Index* edge_sources, const cugat::Index* edge_targets,
                       CugatAllocate* allocate, CugatRelease* release);
/// The same from an int64 [2, edges] array in the host's memory. Unless `loops` is negative, it
/// leaves out the self loops and appends one for each of the first `loops` nodes. It also sets
/// `call->edges` to the number that result. Without an allocator it uses the back end's own.
const char* cugat_plan_from_host(CugatCall* call, int sources, int targets, int edges,
                                 const std::int64_t* edge_index, int loops, CugatAllocate* allocate,
                                 CugatRelease* release);
/// Like cugat_plan, for a square graph whose indices are known to be in range. The plan takes its
/// rows cluster by cluster. It is null if that would not pay: see kernels/base/graph/node_order.h.
const char* cugat_plan_by_clusters(CugatCall* call, int sources, int targets, int edges,
                                   const cugat::Index* edge_sources,
                                   const cugat::Index* edge_targets, CugatAllocate* allocate,
                                   CugatRelease* release);

/// Sets `call->workspace_bytes` for the seven operations that follow.
const char* cugat_workspace_bytes(CugatCall* call);
const char* cugat_attention(const CugatCall* call);
const char* cugat_attention_backward(const CugatCall* call);
/// The attention weights before dropout.
const char* cugat_weights(const CugatCall* call);
/// Uses `grad_weights` as scratch.
const char* cugat_weights_backward(const CugatCall* call);
const char* cugat_aggregate_backward(const CugatCall* call);
/// output = matrix x values, in float32. The matrix has a row for each target, a column for each
/// source, and `weights` [edges] as its entries. There is one head, of a width that is a multiple
/// of 8, and the dense arrays are 16-byte aligned.
const char* cugat_sparse_product(const CugatCall* call);
const char* cugat_sparse_product_backward(const CugatCall* call);

/// Sets `call->workspace_bytes` for the four operations that follow.
const char* cugat_full_workspace_bytes(CugatCall* call);
const char* cugat_edge_scores(const CugatCall* call);
const char* cugat_edge_scores_backward(const CugatCall* call);
const char* cugat_dynamic_attention(const CugatCall* call);
const char* cugat_dynamic_attention_backward(const CugatCall* call);

/// Each of these runs a layer from its input on, in float32 on the CPU, and allocates its own
/// scratch. The first of each three sets `call->saved_bytes` for the other two.
const char* cugat_whole_gat_bytes(CugatCall* call);
const char* cugat_whole_gat(const CugatCall* call);
const char* cugat_whole_gat_backward(const CugatCall* call);
const char* cugat_whole_dynamic_bytes(CugatCall* call);
const char* cugat_whole_dynamic(const CugatCall* call);
const char* cugat_whole_dynamic_backward(const CugatCall* call);

void cugat_destroy_plan(cugat::GraphPlan* plan);
}
#pragma GCC visibility pop
