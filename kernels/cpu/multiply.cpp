// Dense products, blocked for registers. A BLAS would tie the order of the sums to its number of
// threads, and a seed must give the same bits alone and beside other runs.
#include "kernels/cpu/multiply.h"

#include "kernels/cpu/rows.h"
#include "kernels/cpu/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

constexpr Index kDepthBlock = 128;  // A strip of `right` this deep stays in L1.

/// A product with few results and a long depth is cut along the depth, into slabs whose partial
/// results hold at most this many numbers in all.
constexpr std::int64_t kMaxPartialProducts = 1 << 20;

struct Range {
  Index begin;
  Index end;
};

/// A tile's sums, a row of `right` and one number of `left` just fit in the vector registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes == 16 ? 4 : 2;

/// kRows rows of the product, from `column` on. Of its kVectors vectors only the last may be short.
/// `right` is not transposed.
template <int kRows, int kVectors>
CUGAT_PORTABLE void multiply_tile(const Multiply& op, Index row, Index column, const Part& last,
                                  Range depth, bool accumulate) {
  const std::int64_t row_stride = op.transpose_left ? 1 : op.depth;
  const std::int64_t depth_stride = op.transpose_left ? op.rows : 1;
  const float* left = op.left + row * row_stride + depth.begin * depth_stride;
  const float* right = op.right + std::int64_t{depth.begin} * op.columns + column;
  const auto part = [&](int vector) { return vector + 1 < kVectors ? Part(kLanes) : last; };
  const auto load = [&](const float* first) {
    return Block<kVectors>::of(
        [&](int vector) { return part(vector).load(first + std::int64_t{vector} * kLanes); });
  };
  Block<kVectors> sums[kRows] = {};
  for (Index k = depth.begin; k < depth.end; ++k, left += depth_stride, right += op.columns) {
    const Block<kVectors> factors = load(right);
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) sums[i] += factors * left[i * row_stride];
  }
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    float* result = op.product + std::int64_t{row + i} * op.columns + column;
    if (accumulate) sums[i] += load(result);
#pragma GCC unroll 4
    for (int vector = 0; vector < kVectors; ++vector, result += kLanes)
      part(vector).store(result, sums[i][vector]);
  }
}

template <int kVectors>
CUGAT_PORTABLE void multiply_columns(const Multiply& op, Range rows, Index column, const Part& last,
                                     Range depth, bool accumulate) {
  Index row = rows.begin;
  for (; rows.end - row >= kTileRows; row += kTileRows)
    multiply_tile<kTileRows, kVectors>(op, row, column, last, depth, accumulate);
  for (; rows.end - row >= 2; row += 2)
    multiply_tile<2, kVectors>(op, row, column, last, depth, accumulate);
  if (row < rows.end) multiply_tile<1, kVectors>(op, row, column, last, depth, accumulate);
}

__attribute__((noinline, flatten)) void multiply_block(const Multiply op, Range rows, Range depth) {
  constexpr Index kTileColumns = kTileVectors * kLanes;
  for (Index begin = depth.begin; begin < depth.end;) {
    const Range block{begin, begin + smaller(kDepthBlock, depth.end - begin)};
    const bool accumulate = op.accumulate || begin > depth.begin;
    Index column = 0;
    for (; op.columns - column >= kTileColumns; column += kTileColumns) {
      multiply_columns<kTileVectors>(op, rows, column, Part(kLanes), block, accumulate);
    }
    for (; column < op.columns; column += kLanes) {
      multiply_columns<1>(op, rows, column, Part(op.columns - column), block, accumulate);
    }
    begin = block.end;
  }
}

/// A weight's gradient: few results, each summed over every node.
void multiply_deep(const Context& context, const Multiply& op, Index max_slabs) {
  const std::int64_t results = std::int64_t{op.rows} * op.columns;
  const Index grain = slab_rows(op.depth, max_slabs);
  auto* partials = reinterpret_cast<float*>(context.workspace);
  for_each_range(context, op.depth, grain, [&](Index begin, Index end) {
    Multiply slab = op;
    slab.product = partials + begin / grain * results;
    multiply_block(slab, {0, op.rows}, {begin, end});
  });
  map_rows(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    auto sum = strip.load(partials, row);
    for (Index slab = 1; slab < ceil_div(op.depth, grain); ++slab) {
      sum += strip.load(partials + slab * results, row);
    }
    strip.store(op.product, row, sum);
  });
}

/// `right`, which is a weight and so small, stored the plain way round in the workspace.
const float* untranspose_right(const Context& context, const Multiply& op) {
  auto* plain = reinterpret_cast<float*>(context.workspace);
  for_each_range(context, op.depth, 16, [&](Index begin, Index end) {
    for (std::int64_t column = 0; column < op.columns; ++column) {
      for (std::int64_t k = begin; k < end; ++k) {
        plain[k * op.columns + column] = op.right[column * op.depth + k];
      }
    }
  });
  return plain;
}

/// The most slabs for multiply_deep, or 0 if the product is not of that kind.
Index deep_slabs(const Multiply& op) {
  const auto slabs = static_cast<Index>(
      smaller<std::int64_t>(kMaxSlabs, kMaxPartialProducts / op.rows / op.columns));
  return op.transpose_left && !op.transpose_right && !op.accumulate && slabs >= 32 ? slabs : 0;
}

}  // namespace

void multiply_rows(const Multiply& op, Index begin, Index end) {
  multiply_block(op, {begin, end}, {0, op.depth});
}

template <>
std::size_t workspace_bytes(const Multiply& op) {
  const std::size_t row_bytes = op.columns * sizeof(float);
  if (const Index slabs = deep_slabs(op)) return row_bytes * op.rows * slab_count(op.depth, slabs);
  return op.transpose_right ? row_bytes * op.depth : 0;
}

template <>
void run(const Context& context, const Multiply& op) {
  if (const Index slabs = deep_slabs(op)) return multiply_deep(context, op, slabs);
  Multiply plain = op;
  if (op.transpose_right) plain.right = untranspose_right(context, op);
  for_each_range(context, op.rows, product_grain(op),
                 [&](Index begin, Index end) { multiply_rows(plain, begin, end); });
}

}  // namespace cugat::cpu::CUGAT_ISA
