// A kernel as a value: a struct of its grid and its arguments, whose operator() is the work of one
// block. In that form two kernels can share a launch, and one launch can serve many models.
#pragma once

#include <algorithm>
#include <concepts>

#include "kernels/base/runtime/engine.h"
#include "kernels/cuda/runtime/launch.cuh"

namespace cugat::cuda {

struct Grid {
  unsigned blocks = 0;
  unsigned tiles = 1;

  /// The blocks that hold `count` things, `each` to a block.
  static Grid of(std::int64_t count, int each, int tiles = 1) {
    return {static_cast<unsigned>(ceil_div<std::int64_t>(count, each)),
            static_cast<unsigned>(tiles)};
  }
  /// The smallest that holds both.
  Grid around(const Grid& other) const {
    return {std::max(blocks, other.blocks), std::max(tiles, other.tiles)};
  }
};

/// It takes its block's number as the argument, and their count from `grid`, never from blockIdx.x
/// and gridDim. Its tile is blockIdx.y. Optional members:
///   kResidentBlocks   that an SM must fit: 3 allow a thread 80 registers, and 2 allow 128
///   kServesMany       false if it never runs beside other models, which saves compiling its second
///   form
template <class K>
concept Kernel = requires(const K& kernel, unsigned block) {
  { kernel.grid } -> std::convertible_to<Grid>;
  kernel(block);
};

template <class K>
inline constexpr int kResidentBlocksOf = 2;
template <class K>
  requires requires { K::kResidentBlocks; }
inline constexpr int kResidentBlocksOf<K> = K::kResidentBlocks;

template <class K>
concept ServesMany = !requires { requires !K::kServesMany; };

/// For a launch whose grid may be larger than the kernel's.
template <Kernel K>
__device__ __forceinline__ void run_within_grid(const K& kernel, unsigned block) {
  if (block < kernel.grid.blocks && blockIdx.y < kernel.grid.tiles) kernel(block);
}

/// Two kernels that do not depend on each other, as one.
template <Kernel First, Kernel Second>
struct Beside {
  Grid grid;
  First first;
  Second second;

  __device__ __forceinline__ void operator()(unsigned block) const {
    if (block < first.grid.blocks) return run_within_grid(first, block);
    run_within_grid(second, block - first.grid.blocks);
  }
};

template <Kernel First, Kernel Second>
Beside<First, Second> beside(const First& first, const Second& second) {
  const Grid grid{first.grid.blocks + second.grid.blocks, first.grid.around(second.grid).tiles};
  return {grid, first, second};
}

template <Kernel K>
__global__ void __launch_bounds__(kMaxBlockThreads, kResidentBlocksOf<K>)
    one_model(bool dependent, const __grid_constant__ K kernel) {
  await_turn(dependent);
  kernel(blockIdx.x);
}

/// They travel as the launch's argument, so a block reads its own from the constant cache, as it
/// would alone. From CUDA 12.1 on that may be 32,764 bytes.
template <class K>
struct Models {
  K kernels[kMaxModels];
};

template <Kernel K>
__global__ void __launch_bounds__(kMaxBlockThreads, kResidentBlocksOf<K>)
    many_models(bool dependent, const __grid_constant__ Models<K> models) {
  await_turn(dependent);
  run_within_grid(models.kernels[blockIdx.z], blockIdx.x);
}

template <Kernel K>
void launch_alone(LaunchOrder order, const void* bytes, int threads) {
  const K& kernel = *static_cast<const K*>(bytes);
  check(launch_kernel(one_model<K>, dim3(kernel.grid.blocks, kernel.grid.tiles), dim3(threads),
                      order, order.dependent, kernel),
        "kernel launch");
}

template <Kernel K>
void launch_together(LaunchOrder order, std::span<const Launch* const> launches) {
  static_assert(alignof(Models<K>) + sizeof(Models<K>) <= 32764);
  Models<K> models{};
  Grid grid;
  unsigned count = 0;
  for (const Launch* launch : launches) {
    models.kernels[count] = *reinterpret_cast<const K*>(launch->kernel.data());
    grid = grid.around(models.kernels[count++].grid);
  }
  check(launch_kernel(many_models<K>, dim3(grid.blocks, grid.tiles, count),
                      dim3(launches.front()->threads), order, order.dependent, models),
        "kernel launch");
}

template <Kernel K>
inline constexpr KernelForms kFormsOf{sizeof(K), launch_alone<K>, nullptr};
template <Kernel K>
  requires ServesMany<K>
inline constexpr KernelForms kFormsOf<K>{sizeof(K), launch_alone<K>, launch_together<K>};

/// Does nothing if the grid is empty.
template <Kernel K>
void launch(const Context& context, const K& kernel, int threads = kMaxBlockThreads) {
  static_assert(std::is_trivially_copyable_v<K> && alignof(K) <= alignof(std::max_align_t));
  if (kernel.grid.blocks > 0) context.submit(kFormsOf<K>, &kernel, threads);
}

/// A thread calls `visit` with the offset of its `kStride` elements of [rows, columns].
template <class Visit, int kStride>
struct EachPack {
  static constexpr bool kServesMany = ServesMany<Visit>;

  Grid grid;
  RowCount rows;
  std::int64_t columns;
  Visit visit;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const std::int64_t offset = element_index(block) * kStride;
    if (offset < rows.computed() * columns) visit(offset);
  }
};

template <int kStride = 4, class Visit>
void launch_packs(const Context& context, RowCount rows, std::int64_t columns, const Visit& visit) {
  const Grid grid = Grid::of(rows * columns, kMaxBlockThreads * kStride);
  launch(context, EachPack<Visit, kStride>{grid, rows, columns, visit});
}

}  // namespace cugat::cuda
