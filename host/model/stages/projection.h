// The product that attention and linear stages both begin with, of dense or sparse rows.
#pragma once

#include "host/model/stage.h"

namespace cugat {

inline void project(PassBuilder& pass, const Flow& input, const Parameter& weight,
                    const Projected& output) {
  if (const auto& sparse = input.sparse) {
    pass.forward(OnGraph{sparse->graph, ProjectSparse{sparse->args, pass.value(weight), output}});
  } else {
    pass.forward(ProjectDense{input.columns(), input.values, pass.value(weight), output});
  }
}

/// Gives the weight's gradient, and the input's if that is wanted.
inline void project_backward(PassBuilder& pass, const Flow& input, const Parameter& weight,
                             const Projected& output, const float* grad_projected) {
  if (const auto& sparse = input.sparse) {
    pass.backward(
        OnGraph{sparse->graph, ProjectSparseBackward{sparse->args, output.heads, output.width,
                                                     grad_projected, pass.gradient(weight)}});
  } else {
    pass.backward(ProjectDenseBackward{output.rows, input.columns(), output.columns(), input.values,
                                       pass.value(weight), grad_projected, pass.gradient(weight),
                                       input.gradient});
  }
}

/// A second product, of dense rows, for an epilogue to add: [rows, columns].
struct SideProduct {
  Index rows;
  Index inputs;
  Index columns;
  const float* input;
  Parameter weight;

  const float* forward(PassBuilder& pass) const {
    float* product = pass.temporary(rows, columns);
    pass.forward(Multiply{rows, columns, inputs, input, pass.value(weight), product});
    return product;
  }

  void weight_backward(PassBuilder& pass, const float* grad_product) const {
    if (weight.fixed) return;
    pass.backward(Multiply{inputs, columns, rows, input, grad_product, pass.gradient(weight),
                           /*transpose_left=*/true});
  }

  /// Adds to `grad_input`.
  void input_backward(PassBuilder& pass, const float* grad_product, float* grad_input) const {
    pass.backward(Multiply{.rows = rows,
                           .columns = inputs,
                           .depth = columns,
                           .left = grad_product,
                           .right = pass.value(weight),
                           .product = grad_input,
                           .transpose_right = true,
                           .accumulate = true});
  }
};

}  // namespace cugat
