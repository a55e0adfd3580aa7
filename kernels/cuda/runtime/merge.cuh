// Merging the states of many lane groups in a fixed order, so that results repeat bit for bit.
// A State is trivially copyable, starts as State{}, and has merge(const State&).
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/base/runtime/arena.h"
#include "kernels/cuda/runtime/engine.h"
#include "kernels/cuda/runtime/platform.cuh"
#include "kernels/cuda/runtime/tuning.h"

namespace cugat::cuda {

/// Shared memory that all who ask for the same size have in common, so that the kernels of one
/// launch do not each add their own. A barrier must stand between two uses in a block.
template <std::size_t kWords>
__device__ __forceinline__ uint4* shared_words() {
  CUGAT_SHARED(uint4, words, kWords);
  return words;
}

/// Leaves the merge of the block's lane groups in the first one. Every thread must call.
template <class State>
__device__ __forceinline__ void merge_block(State& state, int group_lanes) {
  constexpr std::size_t kWords = ceil_div(sizeof(State), sizeof(uint4)) * kMaxBlockThreads / 2;
  State* const upper_half = reinterpret_cast<State*>(shared_words<kWords>());
  const int thread = static_cast<int>(threadIdx.x);
  for (int half = static_cast<int>(blockDim.x) / 2; half >= group_lanes; half /= 2) {
    if (thread >= half && thread < 2 * half) upper_half[thread - half] = state;
    __syncthreads();
    if (thread < half) state.merge(upper_half[thread]);
    __syncthreads();
  }
}

/// The memory of merge_grid.
template <class State>
struct GridSum {
  State* partials;    ///< [tiles, blocks, group_lanes]
  unsigned* tickets;  ///< [tiles], zero before and after.
};

/// Divides that memory among the kernels of one launch. With no context it only counts.
class SumSpace {
 public:
  SumSpace() = default;
  /// It leaves the first `reserved` bytes of the workspace alone.
  explicit SumSpace(const Context& context, std::size_t reserved = 0)
      : arena_(context.workspace), tickets_(context.engine->tickets(context.model)) {
    arena_.take_bytes(reserved);
  }

  template <class State>
  GridSum<State> take(std::int64_t tiles, std::int64_t blocks, int group_lanes) {
    const GridSum<State> sum{arena_.take<State>(tiles * blocks, group_lanes), tickets_};
    if (tickets_ != nullptr) tickets_ += tiles;
    return sum;
  }
  std::size_t bytes() const { return arena_.bytes(); }

 private:
  Arena arena_;
  unsigned* tickets_ = nullptr;
};

/// Merges over the `blocks` of one tile, within the launch: each leaves its state in the partials
/// and draws a ticket, and the block that draws the last merges them all. Which block that is does
/// not affect the order. Returns true to that block, whose first lane group holds the result.
template <class State>
__device__ __forceinline__ bool merge_blocks(State& state, int group_lanes,
                                             const GridSum<State>& sum, unsigned block,
                                             unsigned blocks, unsigned tile) {
  CUGAT_SHARED(bool, is_last, 1);
  const bool first_group = static_cast<int>(threadIdx.x) < group_lanes;
  merge_block(state, group_lanes);
  if (blocks == 1) return true;

  const unsigned tile_states = blocks * group_lanes;
  State* const partials = sum.partials + std::int64_t{tile} * tile_states;
  if (first_group) partials[block * group_lanes + threadIdx.x] = state;
  __threadfence();  // Publishes the partial before the ticket.
  __syncthreads();
  if (threadIdx.x == 0) {
    *is_last = atomicInc(sum.tickets + tile, blocks - 1) == blocks - 1;  // Wraps to zero.
    __threadfence();  // Orders the reads below after the ticket.
  }
  __syncthreads();
  if (!*is_last) return false;

  state = State{};
  for (unsigned i = threadIdx.x; i < tile_states; i += blockDim.x) state.merge(partials[i]);
  merge_block(state, group_lanes);
  return true;
}

/// The same, but it returns true only to the lane group that holds the result.
template <class State>
__device__ __forceinline__ bool merge_grid(State& state, int group_lanes, const GridSum<State>& sum,
                                           unsigned block, unsigned blocks,
                                           unsigned tile = blockIdx.y) {
  return merge_blocks(state, group_lanes, sum, block, blocks, tile) &&
         static_cast<int>(threadIdx.x) < group_lanes;
}

/// The blocks in each of `tiles` for a sum over rows by merge_grid. A lane group takes a few rows,
/// so that small layers leave the last block little to merge.
inline int summing_blocks(Index rows, int group_lanes, int tiles) {
  const int block_rows = kMaxBlockThreads / group_lanes * 2;
  return std::clamp(ceil_div(rows, block_rows), 1, ceil_div(kMaxSummingBlocks, tiles));
}

}  // namespace cugat::cuda
