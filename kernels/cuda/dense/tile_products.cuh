// The two ways in which a Tile multiplies a chunk that lies in shared memory. The chunk is in
// quads, which are four floats:
//
//   lefts   [rows, kMaxQuads]         row r is that of lane group r / kTileRows
//   rights  [depth, group_lanes]
//
// Each says where in its row a quad lies, so that its reads meet no bank twice.
#pragma once

#include "kernels/cuda/runtime/instructions.cuh"
#include "kernels/cuda/runtime/lanes.cuh"

namespace cugat::cuda {

inline constexpr int kMaxQuads = 16;

struct Chunk {
  const Lanes& lanes;
  uint4* lefts;
  uint4* rights;
};

/// Each lane multiplies for its own outputs, in fp32.
class LaneProducts {
 public:
  struct Options {};

  static __device__ __forceinline__ int left_at(int row, int quad) {
    return 4 * (row * kMaxQuads + quad);
  }
  static __device__ __forceinline__ int right_at(const Lanes& lanes, int k, int quad) {
    return 4 * ((k << lanes.group_shift) + quad);
  }

  __device__ __forceinline__ void add(const Chunk& chunk, int quads, Options /*none*/,
                                      Pack<4> (&sums)[kTileRows]) const {
    const Lanes& lanes = chunk.lanes;
#pragma unroll 2
    for (int quad = 0; quad < quads; ++quad) {
      Pack<4> factors[kTileRows];
#pragma unroll
      for (int i = 0; i < kTileRows; ++i)
        factors[i] = Float4::load(chunk.lefts, left_at(lanes.group() * kTileRows + i, quad));
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Pack<4> weights =
            Float4::load(chunk.rights, right_at(lanes, 4 * quad + k, lanes.group_lane()));
#pragma unroll
        for (int i = 0; i < kTileRows; ++i) sums[i].add(weights, factors[i][k]);
      }
    }
  }

  __device__ __forceinline__ void finish(const Chunk& /*chunk*/,
                                         Pack<4> (& /*sums*/)[kTileRows]) const {}
};

/// A warp multiplies for 16 rows and 16 columns, on the tensor cores.
///
/// A sum may take its terms in any order, and a fragment's columns may be any. So lane (g, t) of
/// PTX's layout takes quad t of every four in rows g and g + 8, and columns 2g and 2g + 1 as its
/// column of two fragments. Its results are then quad t of the warp's columns, in the same rows.
class TensorProducts {
  static_assert(kTileRows == 2 && kMaxBlockThreads == 256, "eight warps cover the tile");

 public:
  struct Options {
    bool bf16;  ///< Else TF32.
  };

  static __device__ __forceinline__ int left_at(int row, int quad) {
    return LaneProducts::left_at(row, quad ^ 4 * (row % 2));
  }
  static __device__ __forceinline__ int right_at(const Lanes& lanes, int k, int quad) {
    return LaneProducts::right_at(lanes, k, quad ^ 2 * (k / 4 % 4));
  }

  /// The chunk is zero from `quads` to the next multiple of four.
  __device__ __forceinline__ void add(const Chunk& chunk, int quads, Options options,
                                      Pack<4> (& /*sums*/)[kTileRows]) {
    const Place place(chunk.lanes);
    for (int first = 0; first < quads; first += 4) {
      const int quad = first + place.t;
      const Pack<4> upper = Float4::load(chunk.lefts, left_at(place.row, quad));
      const Pack<4> lower = Float4::load(chunk.lefts, left_at(place.row + 8, quad));
      Pack<4> even, odd;
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const int at = right_at(chunk.lanes, 4 * quad + k, place.first_quad + place.g / 2);
        const float2 pair = reinterpret_cast<const float2*>(chunk.rights)[at / 2 + place.g % 2];
        even[k] = pair.x;
        odd[k] = pair.y;
      }
      multiply(even_, upper, lower, even, options.bf16);
      multiply(odd_, upper, lower, odd, options.bf16);
    }
  }

  /// Hands the results to the lanes that own them, by way of `lefts`, which is as large as a tile.
  __device__ __forceinline__ void finish(const Chunk& chunk, Pack<4> (&sums)[kTileRows]) const {
    const Lanes& lanes = chunk.lanes;
    const Place place(lanes);
    const auto at = [&](int row, int quad) {
      return 4 * ((row << lanes.group_shift) + (quad ^ 4 * (row % 2)));
    };
    __syncthreads();
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const int i = 2 * lower;
      Float4::store(chunk.lefts, at(place.row + 8 * lower, place.first_quad + place.t),
                    {even_[i], odd_[i], even_[i + 1], odd_[i + 1]});
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kTileRows; ++i)
      sums[i].add(Float4::load(chunk.lefts, at(lanes.group() * kTileRows + i, lanes.group_lane())));
  }

 private:
  struct Place {
    int g, t;
    int row;         ///< The upper of the lane's two.
    int first_quad;  ///< Of the warp's columns.

    __device__ __forceinline__ explicit Place(const Lanes& lanes) {
      const auto thread = static_cast<int>(threadIdx.x);
      const int quads_before = 4 * (thread / kWarpThreads);
      g = thread % kWarpThreads / 4;
      t = thread % 4;
      row = 16 * (quads_before >> lanes.group_shift) + g;
      first_quad = quads_before & (lanes.group_lanes() - 1);
    }
  };

  static __device__ __forceinline__ unsigned bf16_pair(const Pack<4>& values, int first) {
    const __nv_bfloat162 pair = __floats2bfloat162_rn(values[first], values[first + 1]);
    unsigned bits = 0;
    memcpy(&bits, static_cast<const void*>(&pair), sizeof bits);
    return bits;
  }

  static __device__ __forceinline__ void multiply(float (&sums)[4], const Pack<4>& upper,
                                                  const Pack<4>& lower, const Pack<4>& right,
                                                  bool bf16) {
    if (bf16) {
      return mma_bf16(
          sums,
          {bf16_pair(upper, 0), bf16_pair(lower, 0), bf16_pair(upper, 2), bf16_pair(lower, 2)},
          {bf16_pair(right, 0), bf16_pair(right, 2)});
    }
#pragma unroll
    for (int k = 0; k < 4; k += 2) {
      mma_tf32(sums,
               {round_to_tf32(upper[k]), round_to_tf32(lower[k]), round_to_tf32(upper[k + 1]),
                round_to_tf32(lower[k + 1])},
               {round_to_tf32(right[k]), round_to_tf32(right[k + 1])});
    }
  }

  float even_[4]{};
  float odd_[4]{};
};

}  // namespace cugat::cuda
