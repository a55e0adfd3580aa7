// The operations that take each row of a matrix by itself. All are fp32, and aligned and padded as
// projection.h says.
#pragma once

#include <cmath>
#include <cstdint>

#include "cugat/ops.h"
#include "kernels/base/runtime/dropout.h"
#include "kernels/base/runtime/portable.h"
#include "kernels/base/runtime/row_count.h"

namespace cugat {

/// Saved for each row, for the backward pass.
struct alignas(8) RowStatistics {
  float mean;
  float inverse_deviation;
};

/// The residual and LayerNorm in one pass:
///   stream = earlier + branch        normalized = (stream - mean) / deviation * weight + bias
struct Normalize {
  RowCount rows;
  Index columns = 0;
  Index features = 0;                   ///< The columns that are not padding, which is zero.
  const float* branch = nullptr;        ///< [rows, columns]
  const float* earlier = nullptr;       ///< [rows, columns], optional; may be `stream` itself.
  const float* weight = nullptr;        ///< [columns]
  const float* bias = nullptr;          ///< [columns]
  float* stream = nullptr;              ///< [rows, columns]
  float* normalized = nullptr;          ///< [rows, columns]
  RowStatistics* statistics = nullptr;  ///< [rows]

  /// `squares` sums (stream - mean)^2 over all columns, so the padding's share is taken off here.
  /// With padding, that cancels a deviation under about a thousandth of the mean.
  CUGAT_PORTABLE RowStatistics statistics_of(float mean, float squares) const {
    constexpr float kEpsilon = 1e-5F;
    const float own = larger(squares - static_cast<float>(columns - features) * mean * mean, 0.0F);
    return {mean, 1.0F / sqrtf(own / static_cast<float>(features) + kEpsilon)};
  }
};

/// The gradient of the stream is also that of the branch and of the earlier stream. The branch gets
/// a copy, which its own backward pass may overwrite. In the padding it is not zero.
/// Neither may be `grad_normalized`, which one block reads while another writes them.
struct NormalizeBackward {
  static constexpr bool kUsesWorkspace = true;

  Normalize forward;
  const float* grad_normalized = nullptr;  ///< [rows, columns]
  /// [rows, columns]. On entry its first `carried_rows` hold what later stages found.
  float* grad_stream = nullptr;
  RowCount carried_rows;
  float* grad_branch = nullptr;  ///< [rows, columns]
  float* grad_weight = nullptr;  ///< [columns]
  float* grad_bias = nullptr;    ///< [columns]
};

/// The readout of the paper's model: the mean of a layer's heads.
struct MeanHeads {
  RowCount rows;
  Index heads = 0;
  Index width = 0;
  const float* input = nullptr;  ///< [rows, heads, width]
  float* mean = nullptr;         ///< [rows, width]
};

struct MeanHeadsBackward {
  RowCount rows;
  Index heads = 0;
  Index width = 0;
  const float* grad_mean = nullptr;  ///< [rows, width]
  float* grad_input = nullptr;       ///< [rows, heads, width]
};

/// Copies the rows that the mask keeps in its column 0, without scaling them, and zeroes the rest.
struct HideRows {
  RowCount rows;
  Index columns = 0;
  Dropout dropout;
  const float* input = nullptr;  ///< [rows, columns]
  float* output = nullptr;       ///< [rows, columns]
  Dropout all;                   ///< If this drops its first element, every row is hidden.

  CUGAT_PORTABLE bool shows(Index row) const {
    return DropoutMask(all).factor(0, 0) != 0.0F && DropoutMask(dropout).factor(row, 0) != 0.0F;
  }
};

/// Rounds floats to bf16. The columns are a multiple of 8, here and in Widen.
struct Narrow {
  RowCount rows;
  Index columns = 0;
  const float* wide = nullptr;
  void* narrow = nullptr;
};

struct Widen {
  RowCount rows;
  Index columns = 0;
  const void* narrow = nullptr;
  float* wide = nullptr;
};

}  // namespace cugat
