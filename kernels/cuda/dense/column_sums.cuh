// The sums of a matrix's columns, in a fixed order: one launch sums slabs of rows, and a second
// sums the slabs. Unlike merge_grid it needs no tickets, so a public operation, which may not
// allocate, can use it.
#pragma once

#include <bit>

#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/merge.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {

/// A matrix is anything that gives an element from its row and column. This one is in memory.
struct StoredMatrix {
  const float* elements;
  std::int64_t columns;

  __device__ __forceinline__ float operator()(std::int64_t row, std::int64_t column) const {
    return elements[row * columns + column];
  }
};

/// A block takes `lanes` columns of one slab, which is its tile.
template <class Matrix>
struct SumSlabs {
  Grid grid;
  Matrix matrix;
  RowCount rows;
  std::int64_t columns;
  int lanes;
  float* sums;  ///< [slabs, columns]

  __device__ __forceinline__ void operator()(unsigned block) const {
    const unsigned groups = blockDim.x / lanes;
    const std::int64_t column = std::int64_t{block} * lanes + threadIdx.x % lanes;
    const Index end = rows.computed();
    Pack<1> sum{};
    for (std::int64_t row = blockIdx.y * groups + threadIdx.x / lanes;
         row < end && column < columns; row += std::int64_t{grid.tiles} * groups) {
      sum[0] += matrix(row, column);
    }
    merge_block(sum, lanes);
    if (static_cast<int>(threadIdx.x) < lanes && column < columns) {
      sums[blockIdx.y * columns + column] = sum[0];
    }
  }
};

class ColumnSums {
 public:
  /// Serves any matrix, since one with more columns gets fewer slabs.
  static constexpr std::size_t kScratchFloats = std::size_t{kMaxSummingBlocks} * kWarpThreads;

  ColumnSums(RowCount rows, std::int64_t columns)
      : rows_(rows),
        columns_(columns),
        lanes_(static_cast<int>(std::bit_ceil(std::min<std::uint64_t>(columns, kWarpThreads)))),
        blocks_(ceil_div<std::int64_t>(columns, lanes_)) {
    const std::int64_t most = kMaxSummingBlocks / std::max<std::int64_t>(blocks_, 1);
    const std::int64_t wanted = rows / (kMaxBlockThreads / lanes_ * kMinThreadRows);
    slabs_ = static_cast<int>(std::max<std::int64_t>(std::min(wanted, most), 1));
  }

  template <class Matrix>
  void run(const Context& context, const Matrix& matrix, float* scratch, float* sums) const {
    launch(context, SumSlabs<Matrix>{Grid::of(blocks_, 1, slabs_), matrix, rows_, columns_, lanes_,
                                     slabs_ > 1 ? scratch : sums});
    if (slabs_ == 1) return;
    launch(context, SumSlabs<StoredMatrix>{
                        Grid::of(blocks_, 1), {scratch, columns_}, slabs_, columns_, lanes_, sums});
  }

 private:
  static constexpr int kMinThreadRows = 8;

  RowCount rows_;
  std::int64_t columns_;
  int lanes_;
  std::int64_t blocks_;
  int slabs_;
};

}  // namespace cugat::cuda
