// Gathering a batch's rows. Neighbouring lanes read neighbouring elements, so a row that lies in
// pinned host memory crosses the bus in whole lines.
#include <cuda_fp16.h>

#include <bit>

#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {
namespace {

template <class T>
__device__ __forceinline__ void gather_row(const GatherRows& op, std::int64_t row, Index lanes) {
  const RowStore& store = op.store;
  const bool live = row < op.rows.live();
  const T* __restrict__ from = live ? store.find<T>(op.ids[row]) : nullptr;
  float* __restrict__ to = op.output + row * op.pitch + op.first_column;
  const Index stored = live ? store.columns : 0;
  const Index columns = op.end_column - op.first_column;
  for (Index first = static_cast<Index>(threadIdx.x) & (lanes - 1); first < columns;
       first += kLoadsInFlight * lanes) {
    float values[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Index column = first + i * lanes;
      values[i] = column < stored ? static_cast<float>(from[column]) : 0.0F;
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const Index column = first + i * lanes;
      float value = values[i];
      if (column < stored && store.mean != nullptr) {
        value =
            is_missing_value(value) ? 0.0F : (value - store.mean[column]) * store.factor[column];
      }
      if (column < columns) to[column] = value;
    }
  }
}

/// 2^shift lanes take a row.
template <class T>
__global__ void __launch_bounds__(kMaxBlockThreads)
    gather_rows_kernel(bool dependent, const __grid_constant__ GatherRows op, int shift) {
  await_turn(dependent);
  for (std::int64_t row = element_index() >> shift; row < op.rows.capacity;
       row += std::int64_t{gridDim.x} * blockDim.x >> shift) {
    gather_row<T>(op, row, 1 << shift);
  }
}

}  // namespace

template <>
void run(const Context& context, const GatherRows& op) {
  const Index lanes = smaller(op.end_column - op.first_column, kWarpThreads);
  const auto shift = static_cast<int>(std::bit_width(lanes - 1U));
  const std::int64_t blocks = ceil_div(op.rows.capacity, kMaxBlockThreads >> shift);
  launch(op.store.half ? gather_rows_kernel<__half> : gather_rows_kernel<float>,
         op.store.on_host ? smaller(blocks, kHostGatherBlocks) : blocks, 1, kMaxBlockThreads,
         context, op, shift);
}

template <>
void run(const Context& context, const StoreRows& op) {
  for_each(context, op);
}

}  // namespace cugat::cuda
