// A block's tile of a dense product with few columns. A lane group takes kTileRows rows, and a lane
// four of their columns.
//
// The operands come through shared memory, a chunk of the depth at a time. Each thread issues all
// its loads of a chunk at once, so a 64 x 64 weight costs one wait for memory.
#pragma once

#include "kernels/cuda/engine.h"
#include "kernels/cuda/lanes.cuh"

namespace cugat::cuda {

constexpr bool fits_tiles(Index rows, Index inputs, Index columns) {
  const std::int64_t weights = std::int64_t{inputs} * columns;
  return columns % 4 == 0 && rows <= kMaxDirectRows && weights <= kMaxDirectWeights &&
         rows * weights <= kMaxDirectProducts;
}

/// Whether tiles do a projection. cuBLAS does those that do not fit, or may use tensor cores.
inline bool uses_tiles(const Context& context, Index rows, Index inputs, Index columns,
                       Precision precision) {
  const Execution& execution = context.engine->execution();
  return fits_tiles(rows, inputs, columns) && precision == Precision::fp32 && !execution.tf32 &&
         execution.projection != Projection::cublas;
}

inline void multiply(const Context& context, const Multiply& op) {
  context.submit([engine = context.engine, op] { engine->multiply(op); });
}

class Tile {
 public:
  /// A group has at least as many lanes as the block has groups, so that it can load its own rows.
  static constexpr int kMaxGroups = 16;
  static_assert(kMaxGroups * kMaxGroups == kMaxBlockThreads);

  static Lanes lanes_of(Index heads, Index width) { return {heads, width, 4, kMaxGroups}; }
  static CUGAT_PORTABLE Index block_rows(const Lanes& lanes) {
    return (kMaxBlockThreads >> lanes.group_shift) * kTileRows;
  }

  Pack<4> sums[kTileRows]{};

  __device__ __forceinline__ Tile(const Lanes& lanes, const Lane& lane, unsigned block)
      : lanes_(lanes), lane_(lane), first_(static_cast<Index>(block) * block_rows(lanes)) {}

  __device__ __forceinline__ Index row(int i) const {
    return first_ + i * lanes_.groups() + lanes_.group();
  }

  /// Adds left[rows, depth] right, where `right` is [depth, columns] or, if `kTransposed`, the
  /// other way round. Every thread of the block must call.
  template <bool kTransposed>
  __device__ __forceinline__ void add(const float* left, Index rows, Index depth,
                                      const float* right) {
    CUGAT_SHARED(uint4, lefts,
                 std::size_t{kMaxGroups} * kTileRows * kMaxGroups);  // [groups, kTileRows, quads]
    CUGAT_SHARED(uint4, rights, std::size_t{4} * kMaxBlockThreads);  // [quads, 4, group_lanes]
    if (first_ >= rows) return;
    const int group = lanes_.group(), group_lane = lanes_.group_lane();
    const auto left_at = [&](int i, int quad) {
      return 4 * ((group * kTileRows + i) * kMaxGroups + quad);
    };
    const auto right_at = [&](int quad, int k) {
      return 4 * (((4 * quad + k) << lanes_.group_shift) + group_lane);
    };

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
        if (group_lane < quads) Float4::store(lefts, left_at(i, group_lane), own_left[i]);
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Pack<4> turned{own_right[0][k], own_right[1][k], own_right[2][k], own_right[3][k]};
        Float4::store(rights, right_at(group, k), kTransposed ? turned : own_right[k]);
      }
      __syncthreads();

#pragma unroll 2
      for (int quad = 0; quad < quads; ++quad) {
        Pack<4> factors[kTileRows];
#pragma unroll
        for (int i = 0; i < kTileRows; ++i) factors[i] = Float4::load(lefts, left_at(i, quad));
#pragma unroll
        for (int k = 0; k < 4; ++k) {
          const Pack<4> weights = Float4::load(rights, right_at(quad, k));
#pragma unroll
          for (int i = 0; i < kTileRows; ++i) sums[i].add(weights, factors[i][k]);
        }
      }
    }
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
};

}  // namespace cugat::cuda
