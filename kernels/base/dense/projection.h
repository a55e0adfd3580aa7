// The projections of a layer, and what follows them. All are fp32. On a GPU, every pointer must be
// 16-byte aligned, and every width and number of inputs a multiple of kWidthMultiple.
#pragma once

#include "kernels/base/attention/graph_ops.h"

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
  RowCount rows;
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

/// A second product of a projection's first rows, as wide as the first: a layer's residual.
struct SideProjection {
  RowCount rows;                  ///< 0 for none.
  const float* weight = nullptr;  ///< [inputs, columns]
  float* product = nullptr;       ///< [rows, columns]
};

struct SideGradients {
  RowCount rows;
  const float* weight = nullptr;
  const float* grad_product = nullptr;
  float* grad_weight = nullptr;  ///< Null if the weight is fixed.
};

/// projected = input weight
struct ProjectDense {
  Index inputs = 0;
  const float* input = nullptr;   ///< [rows, inputs]
  const float* weight = nullptr;  ///< [inputs, heads * width]
  Projected output;
  SideProjection side;
  Precision precision = Precision::fp32;  ///< As in Multiply.
};

struct ProjectDenseBackward {
  static constexpr bool kUsesWorkspace = true;

  RowCount rows;
  Index inputs = 0;
  Index columns = 0;
  const float* input = nullptr;           ///< [rows, inputs]
  const float* weight = nullptr;          ///< [inputs, columns]
  const float* grad_projected = nullptr;  ///< [rows, columns]
  float* grad_weight = nullptr;           ///< [inputs, columns]
  float* grad_input = nullptr;            ///< [rows, inputs], optional.
  bool accumulate = false;                ///< Add to `grad_input`.
  SideGradients side;
  Precision precision = Precision::fp32;
};

/// The scores and values of a projection that another operation has left in `output.projected`.
struct ScoreProjection {
  Projected output;
};

/// From the gradients of the values and scores to those of the projection, the attention
/// parameters and the layer's bias.
struct ScoresBackward {
  static constexpr bool kUsesWorkspace = true;

  Projected forward;
  RowCount targets;                           ///< The first of the rows.
  const float* grad_source_scores = nullptr;  ///< [rows, heads]
  const float* grad_target_scores = nullptr;  ///< [targets, heads]
  const float* grad_output = nullptr;         ///< [targets, heads * width]
  float* gradient = nullptr;  ///< [rows, heads * width]: of the values, then of the projection.
  ScoreParameters grad_parameters;
  float* grad_bias = nullptr;  ///< [heads * width]

  /// If not, `gradient` stays as it is.
  CUGAT_PORTABLE bool changes_gradient() const {
    return forward.parameters.source != nullptr || forward.dropout.rate > 0;
  }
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
  /// Under bf16, cuBLAS may round the operands so that tensor cores can take them.
  Precision precision = Precision::fp32;
};

/// The products of a dense projection.
CUGAT_PORTABLE Multiply forward_product(const ProjectDense& op) {
  return {.rows = op.output.rows,
          .columns = op.output.columns(),
          .depth = op.inputs,
          .left = op.input,
          .right = op.weight,
          .product = op.output.projected,
          .precision = op.precision};
}
CUGAT_PORTABLE Multiply side_product(const ProjectDense& op) {
  Multiply product = forward_product(op);
  product.rows = op.side.rows;
  product.right = op.side.weight;
  product.product = op.side.product;
  return product;
}
CUGAT_PORTABLE Multiply weight_product(const ProjectDenseBackward& op) {
  return {.rows = op.inputs,
          .columns = op.columns,
          .depth = op.rows,
          .left = op.input,
          .right = op.grad_projected,
          .product = op.grad_weight,
          .transpose_left = true,
          .precision = op.precision};
}
CUGAT_PORTABLE Multiply input_product(const ProjectDenseBackward& op) {
  return {.rows = op.rows,
          .columns = op.inputs,
          .depth = op.columns,
          .left = op.grad_projected,
          .right = op.weight,
          .product = op.grad_input,
          .transpose_right = true,
          .accumulate = op.accumulate,
          .precision = op.precision};
}

/// The side's backward pass as an operation of its own, to follow the main one.
CUGAT_PORTABLE ProjectDenseBackward side_backward(const ProjectDenseBackward& op) {
  return {op.side.rows,        op.inputs,
          op.columns,          op.input,
          op.side.weight,      op.side.grad_product,
          op.side.grad_weight, op.grad_input,
          /*accumulate=*/true, {},
          op.precision};
}

/// Calls `function` with each Multiply of the backward pass, in order.
template <class Function>
CUGAT_PORTABLE void for_each_product(const ProjectDenseBackward& op, const Function& function) {
  const ProjectDenseBackward parts[] = {op, side_backward(op)};
  for (const ProjectDenseBackward& part : parts) {
    if (part.rows > 0 && part.grad_weight != nullptr) function(weight_product(part));
    if (part.rows > 0 && part.grad_input != nullptr) function(input_product(part));
  }
}

/// An epilogue on its own; with no bias and no activation it is plain dropout.
struct Activate {
  RowCount rows;
  Index columns = 0;
  const float* input = nullptr;  ///< [rows, columns]
  Epilogue epilogue;
};

struct ActivateBackward {
  RowCount rows;
  Index columns = 0;
  Epilogue epilogue;
};

}  // namespace cugat
