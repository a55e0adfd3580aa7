// The projections of a layer, and what follows them. All are fp32. On a GPU, every pointer must be
// 16-byte aligned, and every width and number of inputs a multiple of kWidthMultiple.
#pragma once

#include "kernels/base/graph_ops.h"

namespace cugat {

/// The model pads with zeros to this. It is the same on every back end, as dropout masks are drawn
/// by padded column.
inline constexpr Index kWidthMultiple = 8;

/// A layer's attention parameters, or their gradients. Null if the attention is not learned.
struct ScoreParameters {
  float* source = nullptr;       ///< [heads, width]
  float* target = nullptr;       ///< [heads, width]
  float* source_bias = nullptr;  ///< [heads]
  float* target_bias = nullptr;  ///< [heads]
};

/// What a projection leaves for attention:
///   scores = parameters . projected + bias        values = dropout(projected)
struct Projected {
  Index rows = 0;
  Index heads = 0;
  Index width = 0;
  ScoreParameters parameters;
  Dropout dropout;
  float* projected = nullptr;      ///< [rows, heads, width]
  float* values = nullptr;         ///< The same array if there is no dropout.
  float* source_scores = nullptr;  ///< [rows, heads]
  float* target_scores = nullptr;  ///< [rows, heads]

  CUGAT_PORTABLE Index columns() const { return heads * width; }
  /// Whether the product is all there is to do: no scores, and no dropout.
  CUGAT_PORTABLE bool is_plain() const {
    return parameters.source == nullptr && values == projected;
  }
};

/// A CSR matrix. Its pattern is the operation's graph, with the rows as targets and the columns as
/// sources.
struct SparseInput {
  const float* values = nullptr;  ///< [edges]
  Dropout dropout;
};

/// projected = dropout(input) weight
struct ProjectSparse {
  SparseInput input;
  const float* weight = nullptr;  ///< [inputs, heads * width]
  Projected output;
};

struct ProjectSparseBackward {
  SparseInput input;
  Index heads = 0;
  Index width = 0;
  const float* grad_projected = nullptr;  ///< [rows, heads * width]
  float* grad_weight = nullptr;           ///< [inputs, heads * width]
};

CUGAT_PORTABLE Shape shape_of(const ProjectSparse& op) {
  return {op.output.heads, op.output.width};
}
CUGAT_PORTABLE Shape shape_of(const ProjectSparseBackward& op) { return {op.heads, op.width}; }

/// projected = input weight
struct ProjectDense {
  Index inputs = 0;
  const float* input = nullptr;   ///< [rows, inputs]
  const float* weight = nullptr;  ///< [inputs, heads * width]
  Projected output;
};

struct ProjectDenseBackward {
  static constexpr bool kUsesWorkspace = true;

  Index rows = 0;
  Index inputs = 0;
  Index columns = 0;
  const float* input = nullptr;           ///< [rows, inputs]
  const float* weight = nullptr;          ///< [inputs, columns]
  const float* grad_projected = nullptr;  ///< [rows, columns]
  float* grad_weight = nullptr;           ///< [inputs, columns]
  float* grad_input = nullptr;            ///< [rows, inputs], optional.
};

/// From the gradients of the values and scores to those of the projection, the attention
/// parameters and the layer's bias.
struct ScoresBackward {
  static constexpr bool kUsesWorkspace = true;

  Projected forward;
  Index targets = 0;                          ///< The first of the rows.
  const float* grad_source_scores = nullptr;  ///< [rows, heads]
  const float* grad_target_scores = nullptr;  ///< [targets, heads]
  const float* grad_output = nullptr;         ///< [targets, heads * width]
  float* gradient = nullptr;  ///< [rows, heads * width]: of the values, then of the projection.
  ScoreParameters grad_parameters;
  float* grad_bias = nullptr;  ///< [heads * width]
};

/// product[rows, columns] = left[rows, depth] right[depth, columns], row-major. A transposed
/// operand is stored the other way round. No size is zero.
struct Multiply {
  static constexpr bool kUsesWorkspace = true;

  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  const float* left = nullptr;
  const float* right = nullptr;
  float* product = nullptr;
  bool transpose_left = false;
  bool transpose_right = false;
  bool accumulate = false;  ///< Add to `product`.
};

/// The three products of a dense projection.
CUGAT_PORTABLE Multiply forward_product(const ProjectDense& op) {
  return {op.output.rows, op.output.columns(), op.inputs, op.input, op.weight, op.output.projected};
}
CUGAT_PORTABLE Multiply weight_product(const ProjectDenseBackward& op) {
  return {op.inputs, op.columns, op.rows, op.input, op.grad_projected, op.grad_weight, true};
}
CUGAT_PORTABLE Multiply input_product(const ProjectDenseBackward& op) {
  return {op.rows, op.inputs, op.columns, op.grad_projected, op.weight, op.grad_input, false, true};
}

/// An epilogue on its own; with no bias and no activation it is plain dropout.
struct Activate {
  Index rows = 0;
  Index columns = 0;
  const float* input = nullptr;  ///< [rows, columns]
  Epilogue epilogue;
};

struct ActivateBackward {
  Index rows = 0;
  Index columns = 0;
  Epilogue epilogue;
};

}  // namespace cugat
