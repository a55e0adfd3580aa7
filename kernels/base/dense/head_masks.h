// A dense projection whose heads each drop inputs by a mask of their own, as the paper's code does:
//   product[i, h, f] = sum_k mask(i, k, h) input[i, k] weight[k, h, f]
// No matrix product can do that, so a thread sums kWidthMultiple columns of one head, which share a
// draw. Sparse inputs need none of this: they are an aggregation with attention dropout.
#pragma once

#include "kernels/base/dense/projection.h"
#include "kernels/base/runtime/dropout.h"
#include "kernels/base/runtime/extent.h"

namespace cugat {

struct ProjectHeads {
  static constexpr int kThreads = 8;

  RowCount rows;
  Index inputs = 0;
  Index heads = 0;
  Index width = 0;
  Dropout dropout;                ///< Drawn by row, and by input x heads + head.
  const float* input = nullptr;   ///< [rows, inputs]
  const float* weight = nullptr;  ///< [inputs, heads * width]
  float* product = nullptr;       ///< [rows, heads * width]

  CUGAT_PORTABLE std::int64_t columns() const { return std::int64_t{heads} * width; }
  CUGAT_PORTABLE float factor(const DropoutMask& mask, Index row, Index k, Index head) const {
    return mask.factor(row, static_cast<Index>(std::int64_t{k} * heads + head));
  }

  /// Fills a thread's share of `sums` [heads * width] with the sum, over `count` values of n, of
  /// the dropped input at `cell(n)` times row n of `matrix`.
  template <class Cell>
  CUGAT_PORTABLE void combine(const float* matrix, Index count, const Cell& cell, Turn turn,
                              float* sums) const {
    const DropoutMask mask(dropout);
    for (Index first = turn.first * kWidthMultiple; first < columns();
         first += turn.stride * kWidthMultiple) {
      float pack[kWidthMultiple] = {};
      for (Index n = 0; n < count; ++n) {
        const auto [row, k] = cell(n);
        const float value = input[std::int64_t{row} * inputs + k];
        if (value == 0.0F) continue;
        const float dropped = value * factor(mask, row, k, first / width);
        for (Index at = 0; at < kWidthMultiple; ++at)
          pack[at] += dropped * matrix[n * columns() + first + at];
      }
      for (Index at = 0; at < kWidthMultiple; ++at) sums[first + at] = pack[at];
    }
  }

  struct InputCell {
    Index row, k;
  };

  CUGAT_PORTABLE Extent extent() const { return {rows}; }
  CUGAT_PORTABLE void visit(Index row, Turn turn) const {
    if (row >= rows.computed()) return;
    combine(
        weight, inputs, [row](Index k) { return InputCell{row, k}; }, turn,
        product + row * columns());
  }
};

/// The weight's gradient. A thread sums over all the rows, so this suits small graphs.
struct ProjectHeadsWeightBackward {
  static constexpr int kThreads = ProjectHeads::kThreads;

  ProjectHeads forward;
  const float* grad_product = nullptr;  ///< [rows, heads * width]
  float* grad_weight = nullptr;         ///< [inputs, heads * width]

  CUGAT_PORTABLE Extent extent() const { return {forward.inputs}; }
  CUGAT_PORTABLE void visit(Index k, Turn turn) const {
    forward.combine(
        grad_product, forward.rows.computed(),
        [k](Index row) { return ProjectHeads::InputCell{row, k}; }, turn,
        grad_weight + k * forward.columns());
  }
};

struct ProjectHeadsInputBackward {
  static constexpr int kThreads = 32;

  ProjectHeads forward;
  const float* grad_product = nullptr;  ///< [rows, heads * width]
  float* grad_input = nullptr;          ///< [rows, inputs]
  bool accumulate = false;              ///< Add to `grad_input`.

  CUGAT_PORTABLE Extent extent() const { return {forward.rows}; }
  CUGAT_PORTABLE void visit(Index row, Turn turn) const {
    if (row >= forward.rows.computed()) return;
    const DropoutMask mask(forward.dropout);
    const float* gradient = grad_product + row * forward.columns();
    for (Index k = turn.first; k < forward.inputs; k += turn.stride) {
      const float* weights = forward.weight + k * forward.columns();
      float& result = grad_input[std::int64_t{row} * forward.inputs + k];
      float sum = accumulate ? result : 0.0F;
      for (Index head = 0; head < forward.heads; ++head) {
        const float factor = forward.factor(mask, row, k, head);
        for (Index at = head * forward.width; factor != 0.0F && at < (head + 1) * forward.width;
             ++at)
          sum += factor * gradient[at] * weights[at];
      }
      result = sum;
    }
  }
};

}  // namespace cugat
