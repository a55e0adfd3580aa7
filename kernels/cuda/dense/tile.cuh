// A block's tile of a dense product with few columns. A lane group takes kTileRows rows, and a lane
// four of their columns.
//
// The operands come through shared memory, a chunk of the depth at a time. Each thread issues all
// its loads of a chunk at once, so a 64 x 64 weight costs one wait for memory.
#pragma once

#include "kernels/cuda/dense/multiplier.h"
#include "kernels/cuda/dense/tile_products.cuh"
#include "kernels/cuda/runtime/merge.cuh"

namespace cugat::cuda {

/// A group has at least as many lanes as the block has groups, so that it can load its own rows.
inline Lanes tile_lanes(Index heads, Index width) {
  static_assert(kMaxQuads * kMaxQuads == kMaxBlockThreads);
  return {heads, width, 4, kMaxQuads};
}

CUGAT_PORTABLE Index tile_rows(const Lanes& lanes) {
  return (kMaxBlockThreads >> lanes.group_shift) * kTileRows;
}

/// Calls `function` with the products of one of our own multipliers, and their options.
template <class Function>
void with_products(Multiplier multiplier, Function function) {
  if (multiplier == Multiplier::fp32) return function(LaneProducts{}, LaneProducts::Options{});
  function(TensorProducts{}, TensorProducts::Options{multiplier == Multiplier::bf16});
}

template <class Products>
class Tile {
  using Options = typename Products::Options;

 public:
  Pack<4> sums[kTileRows]{};

  __device__ __forceinline__ Tile(const Lanes& lanes, const Lane& lane, unsigned block,
                                  Options options)
      : lanes_(lanes),
        lane_(lane),
        first_(static_cast<Index>(block) * tile_rows(lanes)),
        options_(options) {}

  __device__ __forceinline__ Index row(int i) const {
    return first_ + i * lanes_.groups() + lanes_.group();
  }

  /// Adds left[rows, depth] right, where `right` is [depth, columns] or, if `kTransposed`, the
  /// other way round. Every thread of the block must call.
  template <bool kTransposed>
  __device__ __forceinline__ void add(const float* left, Index rows, Index depth,
                                      const float* right) {
    if (first_ >= rows) return;
    const Chunk chunk{lanes_, shared_words<std::size_t{kTileRows} * kMaxBlockThreads>(),
                      shared_words<std::size_t{4} * kMaxBlockThreads>()};
    const int group = lanes_.group(), group_lane = lanes_.group_lane();
    Products products;

    for (Index start = 0; start < depth; start += 4 * lanes_.groups()) {
      const int quads = smaller(lanes_.groups(), (depth - start) / 4);
      // A lane loads one quad of its group's rows, and a group one quad of all the columns.
      Pack<4> own_left[kTileRows]{}, own_right[4]{};
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        if (group_lane < quads && row(i) < rows) {
          own_left[i] = Float4::load(left, offset_of(row(i), depth, start + 4 * group_lane));
        }
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (group < quads) {
          own_right[k] = Float4::load(
              right, kTransposed ? offset_of(lane_.column + k, depth, start + 4 * group)
                                 : lane_.element(start + 4 * group + k));
        }
      }

      __syncthreads();  // The chunk before has been used.
#pragma unroll
      for (int i = 0; i < kTileRows; ++i) {
        if (group_lane < kMaxQuads) {
          Float4::store(chunk.lefts, Products::left_at(group * kTileRows + i, group_lane),
                        own_left[i]);
        }
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Pack<4> turned{own_right[0][k], own_right[1][k], own_right[2][k], own_right[3][k]};
        Float4::store(chunk.rights, Products::right_at(lanes_, 4 * group + k, group_lane),
                      kTransposed ? turned : own_right[k]);
      }
      __syncthreads();
      products.add(chunk, quads, options_, sums);
    }
    products.finish(chunk, sums);
  }

  /// Into an array of `rows` rows.
  __device__ __forceinline__ void store(float* array, Index rows) const {
#pragma unroll
    for (int i = 0; i < kTileRows; ++i) {
      if (row(i) < rows && lane_.active) Float4::store(array, lane_.element(row(i)), sums[i]);
    }
  }

 private:
  const Lanes& lanes_;
  Lane lane_;
  Index first_;
  Options options_;
};

}  // namespace cugat::cuda
