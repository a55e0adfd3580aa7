// Dense products, blocked for registers. A BLAS would tie the order of the sums to its number of
// threads, and a seed must give the same bits alone and beside other runs.
#include "kernels/cpu/dense/multiply.h"

#include "kernels/cpu/attention/rows.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

constexpr Index kDepthBlock = 128;  // A strip of `right` this deep stays in L1.

/// A product with few results and a long depth is cut along the depth, into slabs whose partial
/// results hold at most this many numbers in all.
constexpr std::int64_t kMaxPartialProducts = 1 << 20;

/// A patch's sums, a row of `right` and one number of `left` just fit in the vector registers.
constexpr int kPatchRows = 6;
constexpr int kPatchVectors = kLanes == 16 ? 4 : 2;

/// At 64 columns, this pace asks for all of a chain's next tile during one tile's products.
constexpr int kProductsForLine = 256;

/// kRows rows of the product, from `column` on. Of its kVectors vectors only the last may be short.
/// `right` is not transposed.
template <int kRows, int kVectors>
CUGAT_PORTABLE void multiply_patch(const Multiply& op, Index row, Index column, const Part& last,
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
  // Unrolled, this is 8% slower on wide matrices.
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
                                     Range depth, bool accumulate, Lookahead& lookahead) {
  Index row = rows.begin;
  for (; rows.end - row >= kPatchRows; row += kPatchRows) {
    lookahead.advance(kPatchRows * (depth.end - depth.begin) * kVectors * kLanes /
                      kProductsForLine);
    multiply_patch<kPatchRows, kVectors>(op, row, column, last, depth, accumulate);
  }
  if (rows.end - row >= 4) {
    multiply_patch<4, kVectors>(op, row, column, last, depth, accumulate);
    row += 4;
  }
  for (; row < rows.end; ++row)
    multiply_patch<1, kVectors>(op, row, column, last, depth, accumulate);
}

/// A weight's gradient: few results, each summed over every node.
void multiply_deep(const Context& context, const Multiply& op, Index max_slabs) {
  const std::int64_t results = std::int64_t{op.rows} * op.columns;
  const Index grain = slab_rows(op.depth, max_slabs);
  auto* partials = reinterpret_cast<float*>(context.workspace);
  for_each_range(context, op.depth, grain, [&](Index begin, Index end) {
    Multiply slab = op;
    slab.product = partials + begin / grain * results;
    Lookahead none;
    multiply_tile(slab, {0, op.rows}, {begin, end}, none);
  });
  map_rows(context, op.rows, 1, op.columns, [=](const auto& strip, Index row) {
    auto sum = strip.load(partials, row);
    for (Index slab = 1; slab < ceil_div(op.depth, grain); ++slab) {
      sum += strip.load(partials + slab * results, row);
    }
    strip.store(op.product, row, sum);
  });
}

/// The most slabs for multiply_deep, or 0 if the product is not of that kind.
Index deep_slabs(const Multiply& op) {
  const auto slabs = static_cast<Index>(
      smaller<std::int64_t>(kMaxSlabs, kMaxPartialProducts / op.rows / op.columns));
  return op.transpose_left && !op.transpose_right && !op.accumulate && slabs >= 32 ? slabs : 0;
}

}  // namespace

__attribute__((noinline, flatten)) void multiply_tile(const Multiply& shared, Range rows,
                                                      Range depth, Lookahead& lookahead) {
  const Multiply op = shared;  // A store cannot alias this copy, so it stays in registers.
  constexpr Index kPatchColumns = kPatchVectors * kLanes;
  for (Index begin = depth.begin; begin < depth.end;) {
    const Range block{begin, begin + smaller(kDepthBlock, depth.end - begin)};
    const bool accumulate = op.accumulate || begin > depth.begin;
    Index column = 0;
    for (; op.columns - column >= kPatchColumns; column += kPatchColumns) {
      multiply_columns<kPatchVectors>(op, rows, column, Part(kLanes), block, accumulate, lookahead);
    }
    for (; column < op.columns; column += kLanes) {
      multiply_columns<1>(op, rows, column, Part(op.columns - column), block, accumulate,
                          lookahead);
    }
    begin = block.end;
  }
}

void untranspose_right(const Multiply& op, Range depth, float* plain) {
  for (std::int64_t column = 0; column < op.columns; ++column) {
    for (std::int64_t k = depth.begin; k < depth.end; ++k)
      plain[k * op.columns + column] = op.right[column * op.depth + k];
  }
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
  if (op.transpose_right) {  // It is a weight, and so small.
    auto* right = reinterpret_cast<float*>(context.workspace);
    for_each_range(context, op.depth, 16,
                   [&](Index begin, Index end) { untranspose_right(op, {begin, end}, right); });
    plain.right = right;
  }
  for_each_range(context, op.rows, product_grain(op), [&](Index begin, Index end) {
    Lookahead none;
    multiply_tile(plain, {begin, end}, {0, op.depth}, none);
  });
}

}  // namespace cugat::cpu::CUGAT_ISA
