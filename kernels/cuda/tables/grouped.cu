// Grouped products. A block takes a square of 64 x 64 results, and a thread 4 x 4 of them. It finds
// its group, or its slab of rows, in the operation's lists.
//
// The operands come through shared memory, 16 of the depth at a time. A square is padded with
// zeros, so no size need be a multiple of anything: the scores have a column for each head.
#include "kernels/cuda/runtime/for_each.cuh"
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/merge.cuh"
#include "kernels/cuda/runtime/pack.cuh"

namespace cugat::cuda {
namespace {

constexpr int kSquareSide = GroupedProduct::kTileRows, kSquareDepth = 16;
static_assert(kSquareSide * kSquareSide == 16 * kMaxBlockThreads);

/// The part of an operand that a square reads: `extent` of its rows or columns, by the depth.
struct Panel {
  const float* values;
  Index extent;
  Index pitch;
  bool along_depth;  ///< Whether neighbouring elements differ in depth, and not across it.

  /// The panel from the row or column `first` on, of a matrix that has `size` of those.
  static __device__ __forceinline__ Panel of(const float* matrix, Index size, Index depth,
                                             Index first, bool along_depth) {
    return {matrix + std::int64_t{first} * (along_depth ? depth : 1), size - first,
            along_depth ? depth : size, along_depth};
  }
};

class Square {
  /// Four floats of padding spread the stores of a turned operand over the banks.
  static constexpr int kPitch = kSquareSide + 4, kFloats = kSquareDepth * kPitch;
  static constexpr int kLoads = kSquareSide * kSquareDepth / kMaxBlockThreads;

 public:
  /// Adds left x right. Every thread of the block must call.
  __device__ __forceinline__ void add(const Panel& left, const Panel& right, Index depth) {
    auto* lefts = reinterpret_cast<float*>(shared_words<std::size_t{2} * kFloats / 4>());
    float* rights = lefts + kFloats;
    Pack<kLoads> own_left = load(left, 0, depth), own_right = load(right, 0, depth);
    for (Index start = 0; start < depth; start += kSquareDepth) {
      __syncthreads();  // The chunk before has been used.
      stage(left, own_left, lefts);
      stage(right, own_right, rights);
      __syncthreads();
      // The next chunk travels while this one is multiplied.
      own_left = load(left, start + kSquareDepth, depth);
      own_right = load(right, start + kSquareDepth, depth);
#pragma unroll
      for (int k = 0; k < kSquareDepth; ++k) {
        const Pack<4> factors = Float4::load(lefts, k * kPitch + row());
        const Pack<4> weights = Float4::load(rights, k * kPitch + column());
#pragma unroll
        for (int i = 0; i < 4; ++i) sums_[i].add(weights, factors[i]);
      }
    }
  }

  /// `corner` is the square's first result, from which the matrix has so many rows and columns.
  __device__ __forceinline__ void store(float* corner, Index rows, Index columns,
                                        std::int64_t pitch) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        if (row() + i < rows && column() + j < columns)
          corner[(row() + i) * pitch + column() + j] = sums_[i][j];
      }
    }
  }

 private:
  struct Element {
    int across, deep;
  };

  static __device__ __forceinline__ int row() { return static_cast<int>(threadIdx.x) / 16 * 4; }
  static __device__ __forceinline__ int column() { return static_cast<int>(threadIdx.x) % 16 * 4; }

  /// Neighbouring threads take elements that are neighbours in memory.
  static __device__ __forceinline__ Element element(const Panel& panel, int turn) {
    const int at = turn * kMaxBlockThreads + static_cast<int>(threadIdx.x);
    return panel.along_depth ? Element{at / kSquareDepth, at % kSquareDepth}
                             : Element{at % kSquareSide, at / kSquareSide};
  }

  static __device__ __forceinline__ Pack<kLoads> load(const Panel& panel, Index start,
                                                      Index depth) {
    Pack<kLoads> values{};
#pragma unroll
    for (int turn = 0; turn < kLoads; ++turn) {
      const Element own = element(panel, turn);
      const std::int64_t across = own.across, deep = start + own.deep;
      if (across < panel.extent && deep < depth) {
        values[turn] = panel.values[panel.along_depth ? across * panel.pitch + deep
                                                      : deep * panel.pitch + across];
      }
    }
    return values;
  }

  static __device__ __forceinline__ void stage(const Panel& panel, const Pack<kLoads>& values,
                                               float* chunk) {
#pragma unroll
    for (int turn = 0; turn < kLoads; ++turn) {
      const Element own = element(panel, turn);
      chunk[own.deep * kPitch + own.across] = values[turn];
    }
  }

  Pack<4> sums_[4]{};
};

struct MultiplyGroups {
  static constexpr bool kServesMany = false;

  Grid grid;
  GroupedProduct op;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const auto tile = static_cast<Index>(block);
    const ProductGroup group = op.group_of(tile);
    const Index row = (tile - group.first_tile) * kSquareSide;
    const Index column = static_cast<Index>(blockIdx.y) * kSquareSide;
    if (column >= group.columns) return;
    Square square;
    for (Index index = group.first_term; index < group.end_term; ++index) {
      const ProductTerm term = op.terms[index];
      square.add(
          Panel::of(op.arrays.at(term.input), group.rows, term.depth, row, true),
          Panel::of(op.weights + term.weight, group.columns, term.depth, column, term.transposed()),
          term.depth);
    }
    square.store(op.arrays.at(group.output) + std::int64_t{row} * group.columns + column,
                 group.rows - row, group.columns - column, group.columns);
  }
};

/// A slab's squares are the grid's tiles.
struct MultiplySlabs {
  static constexpr bool kServesMany = false;

  Grid grid;
  GroupedWeightGradient op;
  float* partials;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const GradientSlab slab = op.slabs[block];
    const Index across = ceil_div(op.widest, kSquareSide), tile = static_cast<Index>(blockIdx.y);
    const Index row = tile / across * kSquareSide, column = tile % across * kSquareSide;
    if (row >= slab.height || column >= slab.width) return;
    Square square;
    square.add(Panel::of(op.arrays.at(slab.left), slab.height, slab.rows, row, false),
               Panel::of(op.arrays.at(slab.right), slab.width, slab.rows, column, false),
               slab.rows);
    square.store(partials + slab.partial + std::int64_t{row} * slab.width + column,
                 slab.height - row, slab.width - column, slab.width);
  }
};

}  // namespace

template <>
std::size_t workspace_bytes(const GroupedProduct& /*op*/) {
  return 0;
}

template <>
void run(const Context& context, const GroupedProduct& op) {
  launch(context, MultiplyGroups{Grid::of(op.tiles, 1, ceil_div(op.widest, kSquareSide)), op});
}

template <>
std::size_t workspace_bytes(const GroupedWeightGradient& op) {
  return op.partial_floats * sizeof(float);
}

template <>
void run(const Context& context, const GroupedWeightGradient& op) {
  auto* partials = reinterpret_cast<float*>(context.workspace);
  const int squares = ceil_div(op.tallest, kSquareSide) * ceil_div(op.widest, kSquareSide);
  launch(context, MultiplySlabs{Grid::of(op.slab_count, 1, squares), op, partials});
  FinishGradients total = op.total;
  total.partials = partials;
  for_each(context, total);
}

}  // namespace cugat::cuda
