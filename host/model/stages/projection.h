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

/// A further product of the same dense rows, such as one for an epilogue to add: [rows, columns].
struct SideProduct {
  Index rows;
  Index inputs;
  Index columns;
  const float* input;
  Parameter weight;

  const float* forward(PassBuilder& pass) const {
    return forward(pass, pass.temporary(rows, columns));
  }
  const float* forward(PassBuilder& pass, float* product) const {
    pass.forward(Multiply{rows, columns, inputs, input, pass.value(weight), product});
    return product;
  }

  void weight_backward(PassBuilder& pass, const float* grad_product) const {
    if (weight.fixed) return;
    pass.backward(Multiply{inputs, columns, rows, input, grad_product, pass.gradient(weight),
                           /*transpose_left=*/true});
  }

  /// Also adds to the gradient of `of`, the input, if that is wanted.
  void backward(PassBuilder& pass, const float* grad_product, const Flow& of) const {
    weight_backward(pass, grad_product);
    if (!of.wants_gradient) return;
    pass.backward(Multiply{.rows = rows,
                           .columns = inputs,
                           .depth = columns,
                           .left = grad_product,
                           .right = pass.value(weight),
                           .product = of.gradient,
                           .transpose_right = true,
                           .accumulate = true});
  }
};

}  // namespace cugat
