// Merging the states of many lane groups in a fixed order, so that results repeat bit for bit.
// A State is trivially copyable, starts as State{}, and has merge(const State&).
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/base/portable.h"
#include "kernels/cuda/platform.cuh"
#include "kernels/cuda/tuning.h"

namespace cugat::cuda {

/// Leaves the merge of the block's lane groups in the first one. Every thread must call.
template <class State>
__device__ __forceinline__ void merge_block(State& state, int group_lanes) {
  CUGAT_SHARED(State, upper_half, kMaxBlockThreads / 2);
  const int thread = static_cast<int>(threadIdx.x);
  for (int half = static_cast<int>(blockDim.x) / 2; half >= group_lanes; half /= 2) {
    if (thread >= half && thread < 2 * half) upper_half[thread - half] = state;
    __syncthreads();
    if (thread < half) state.merge(upper_half[thread]);
    __syncthreads();
  }
}

/// Merges over all blocks of one tile (blockIdx.y), within the launch: each block leaves its state
/// in `partials` and draws a ticket, and the block that draws the last merges them all. Which block
/// that is does not affect the order. Returns true to the lane group that holds the result.
///
/// partials: [gridDim.y, gridDim.x, group_lanes]. tickets: [gridDim.y], zero before and after.
template <class State>
__device__ __forceinline__ bool merge_grid(State& state, int group_lanes, State* partials,
                                           unsigned* tickets) {
  CUGAT_SHARED(bool, is_last, 1);
  const bool first_group = static_cast<int>(threadIdx.x) < group_lanes;
  merge_block(state, group_lanes);
  if (gridDim.x == 1) return first_group;

  const unsigned tile_states = gridDim.x * group_lanes;
  partials += std::int64_t{blockIdx.y} * tile_states;
  if (first_group) partials[blockIdx.x * group_lanes + threadIdx.x] = state;
  __threadfence();  // Publishes the partial before the ticket.
  __syncthreads();
  if (threadIdx.x == 0) {
    *is_last = atomicInc(tickets + blockIdx.y, gridDim.x - 1) == gridDim.x - 1;  // Wraps to zero.
    __threadfence();  // Orders the reads below after the ticket.
  }
  __syncthreads();
  if (!*is_last) return false;

  state = State{};
  for (unsigned i = threadIdx.x; i < tile_states; i += blockDim.x) state.merge(partials[i]);
  merge_block(state, group_lanes);
  return first_group;
}

/// The blocks in each of `tiles` for a sum over rows by merge_grid. A lane group takes a few rows,
/// so that small layers leave the last block little to merge.
inline int summing_blocks(Index rows, int group_lanes, int tiles) {
  const int block_rows = kMaxBlockThreads / group_lanes * 2;
  return std::clamp(ceil_div(rows, block_rows), 1, ceil_div(kMaxSummingBlocks, tiles));
}

}  // namespace cugat::cuda
