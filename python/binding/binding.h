// The C interface that the Python package loads with ctypes; python/cugat/_native.py mirrors it.
// It knows neither Python nor PyTorch, so one build serves every version of both.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cugat/backend.h"

extern "C" {

struct CugatPlan;

/// Where one call runs. For CUDA, the caller makes the device current.
struct CugatQueue {
  bool cuda;
  int threads;
  CUstream_st* stream;
};

/// The caller's allocator. Blocks are 256-byte aligned; null reports a failure.
struct CugatAllocator {
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* block);
};

/// The arguments of every operation, as in cugat/ops.h. Each reads the ones that it needs.
struct CugatArguments {
  cugat::Shape shape;
  float negative_slope;
  float dropout;
  const std::uint64_t* seed;
  const void* values;
  const float* source_scores;
  const float* target_scores;
  const float* edge_scores;
  void* output;
  float* weights;
  const void* grad_output;
  void* grad_values;
  float* grad_source_scores;
  float* grad_target_scores;
  float* grad_edge_scores;
  float* grad_weights;
  void* saved;
  std::size_t saved_bytes;
  std::byte* workspace;
  std::size_t workspace_bytes;
};

// These return null, or an error message that lasts until this thread's next call.

/// The allocator is used during this call only. The blocks that have not been released by its end
/// hold the plan: the caller keeps them for as long as it keeps the plan.
const char* cugat_plan(const CugatQueue* queue, const CugatAllocator* allocator,
                       const cugat::CooView* graph, CugatPlan** plan);
const char* cugat_workspace_bytes(const CugatQueue* queue, const CugatPlan* plan,
                                  const cugat::Shape* shape, std::size_t* bytes);

using CugatOperation = const char*(const CugatQueue*, const CugatPlan*, const CugatArguments*);
CugatOperation cugat_attention;
CugatOperation cugat_attention_backward;
/// The attention weights before dropout.
CugatOperation cugat_weights;
/// Uses `grad_weights` as scratch.
CugatOperation cugat_weights_backward;
CugatOperation cugat_aggregate_backward;

void cugat_destroy_plan(CugatPlan* plan);
}
