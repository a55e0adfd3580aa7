// How threads map to the [heads, width] elements of a row.
//
// A lane holds a pack of one head. A head takes a power of two of lanes, and a lane group, at most
// a warp, takes as many heads as fit: 8 x 8 floats are 16 lanes, so a warp has two rows. Further
// heads go to other tiles of the grid (blockIdx.y). A head wider than a warp is done in slices, one
// after another, so that a sum over a head never leaves its lanes.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/cuda/runtime/pack.cuh"
#include "kernels/cuda/runtime/tuning.h"

namespace cugat::cuda {

/// row * pitch + column, none being negative. Unsigned, it is one instruction; signed, up to five.
__device__ __forceinline__ std::int64_t offset_of(unsigned row, unsigned pitch, unsigned column) {
  return static_cast<std::int64_t>(std::uint64_t{row} * pitch + column);
}

/// The mask of every shuffle and vote. For one that is made at run time, ptxas first has the warp
/// sort its lanes by their masks.
inline constexpr unsigned kWholeWarp = ~0U;

/// Sums over each aligned run of `lanes` lanes, which all get the same bits. Every lane of the warp
/// must call.
template <int N>
__device__ __forceinline__ Pack<N> sum_lanes(Pack<N> values, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] += __shfl_xor_sync(kWholeWarp, values[i], distance);
  }
  return values;
}

/// One lane's word of each row of an array. With its start in a register, an address is a single
/// multiply-add where an index would take three instructions.
template <class Word>
class Column {
 public:
  template <class T>
  __device__ __forceinline__ Column(const T* start, Index pitch)
      : start_(reinterpret_cast<const char*>(start)), pitch_bytes_(pitch * sizeof(T)) {}

  __device__ __forceinline__ Word operator[](unsigned row) const { return *address(row); }
  __device__ __forceinline__ const Word* address(unsigned row) const {
    return reinterpret_cast<const Word*>(start_ + std::uint64_t{row} * pitch_bytes_);
  }

 private:
  const char* start_;
  unsigned pitch_bytes_;
};

/// One thread's place in one slice of a row. A lane past the row's end is given a place that is
/// safe to read, so that it runs along with the others, and is not `active`.
struct Lane {
  Index head;
  Index column;  ///< Of its first element, in [0, heads * width).
  Index heads;
  Index columns;
  int head_lanes;
  bool active;
  bool leader;  ///< The head's first lane.
  bool first_slice;

  /// Offsets into [rows, heads, width] and [rows, heads].
  __device__ __forceinline__ std::int64_t element(Index row) const {
    return offset_of(row, columns, column);
  }
  __device__ __forceinline__ std::int64_t score(Index row) const {
    return offset_of(row, heads, head);
  }

  /// The same places in every row, for a loop over edges.
  template <class Io>
  __device__ __forceinline__ Column<typename Io::Word> elements(const void* array) const {
    return {static_cast<const typename Io::Element*>(array) + column, columns};
  }
  template <class T>
  __device__ __forceinline__ Column<T> scores(const T* array) const {
    return {array + head, heads};
  }

  /// The sum over this head's lanes, which all get it. Every lane of the warp must call.
  __device__ __forceinline__ float head_sum(float value) const {
    return sum_lanes(Pack<1>{value}, head_lanes)[0];
  }

  /// Sums over the head and all slices into array[edge, head], if the edge is `valid`. Likewise.
  __device__ __forceinline__ void sum_into(float* array, Index edge, float value,
                                           bool valid) const {
    const float sum = head_sum(active ? value : 0.0F);
    if (valid && leader) array[score(edge)] = first_slice ? sum : array[score(edge)] + sum;
  }
};

struct Lanes {
  Index heads;
  Index width;
  int pack;         ///< Elements in a lane.
  int head_shift;   ///< log2 of the lanes in a head.
  int group_shift;  ///< log2 of the lanes in a group.
  int slices;
  int tiles;

  Lanes() = default;
  /// A group gets at least `least_lanes`, a power of two, even if some then have nothing to hold.
  Lanes(Index row_heads, Index head_width, int pack_elements, int least_lanes = 1)
      : heads(row_heads), width(head_width), pack(pack_elements) {
    const auto log2_ceil = [](Index n) { return static_cast<int>(std::bit_width(n - 1U)); };
    const int warp_shift = log2_ceil(kWarpThreads);
    const Index packs = width / pack;
    head_shift = std::min(log2_ceil(packs), warp_shift);
    group_shift = std::clamp(head_shift + log2_ceil(heads), log2_ceil(least_lanes), warp_shift);
    slices = ceil_div(packs, 1 << head_shift);
    tiles = ceil_div(heads, 1 << (group_shift - head_shift));
  }

  CUGAT_PORTABLE int group_lanes() const { return 1 << group_shift; }
  /// The lanes that cover a row, over all tiles and slices.
  CUGAT_PORTABLE std::int64_t row_lanes() const {
    return std::int64_t{tiles} * slices << group_shift;
  }

  __device__ __forceinline__ int groups() const {
    return static_cast<int>(blockDim.x) >> group_shift;
  }
  __device__ __forceinline__ int group() const {
    return static_cast<int>(threadIdx.x) >> group_shift;
  }
  __device__ __forceinline__ int group_lane() const {
    return static_cast<int>(threadIdx.x) & (group_lanes() - 1);
  }
  /// This thread's number among row_lanes().
  __device__ __forceinline__ int row_lane(int slice) const {
    return ((static_cast<int>(blockIdx.y) * slices + slice) << group_shift) + group_lane();
  }

  __device__ __forceinline__ Lane lane(int slice) const {
    return lane(slice, static_cast<int>(blockIdx.y));
  }
  __device__ __forceinline__ Lane lane(int slice, int tile) const {
    const int head_lanes = 1 << head_shift;
    const int head_lane = group_lane() & (head_lanes - 1);
    const Index head = ((tile << group_shift) + group_lane()) >> head_shift;
    const Index feature = ((slice << head_shift) + head_lane) * pack;
    const bool active = head < heads && feature < width;
    const Index safe_head = head < heads ? head : heads - 1;
    Index column = safe_head * width + (active ? feature : 0);
    asm volatile("" : "+r"(column));  // Or a loop over edges works it out again in each turn.
    return {.head = safe_head,
            .column = column,
            .heads = heads,
            .columns = heads * width,
            .head_lanes = head_lanes,
            .active = active,
            .leader = active && head_lane == 0,
            .first_slice = slice == 0};
  }
};

}  // namespace cugat::cuda
