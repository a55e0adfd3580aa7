// A layer's projection when each of its heads drops the inputs by a mask of its own.
//
// Sparse inputs are a graph from columns to rows, whose edges have the values as weights. To
// project them is to aggregate the weight's rows over it, and attention dropout is a mask for each
// edge and head.
#pragma once

#include "host/model/stage.h"

namespace cugat {

/// Its two methods stand in for `project` and `project_backward` of projection.h.
struct HeadMasks {
  PassBuilder& pass;
  const Activations& input;
  Parameter weight;
  Dropout dropout;

  void project(const Projected& output, const SideProjection& side) const {
    if (input.sparse) {
      pass.forward(OnGraph{input.sparse->graph, aggregation(output)});
    } else {
      pass.forward(product(output, output.rows, pass.value(weight), output.projected));
      if (side.rows > 0) pass.forward(product(output, side.rows, side.weight, side.product));
    }
    pass.forward(ScoreProjection{output});
  }

  void project_backward(const Projected& output, const float* grad_projected,
                        const SideGradients& side) const {
    if (input.sparse) {
      return pass.backward(
          OnGraph{input.sparse->graph,
                  AggregateBackward{aggregation(output), grad_projected, pass.gradient(weight)}});
    }
    const ProjectHeads main = product(output, output.rows, pass.value(weight), nullptr);
    const ProjectHeads residual = product(output, side.rows, side.weight, nullptr);
    pass.backward(ProjectHeadsWeightBackward{main, grad_projected, pass.gradient(weight)});
    if (side.grad_weight != nullptr)
      pass.backward(ProjectHeadsWeightBackward{residual, side.grad_product, side.grad_weight});
    if (!input.wants_gradient) return;
    pass.backward(ProjectHeadsInputBackward{main, grad_projected, input.gradient});
    if (side.rows > 0)
      pass.backward(ProjectHeadsInputBackward{residual, side.grad_product, input.gradient,
                                              /*accumulate=*/true});
  }

 private:
  AggregateForward aggregation(const Projected& output) const {
    return {.shape = {output.heads, output.width},
            .weights = input.values,
            .heads_share_weights = true,
            .values = pass.value(weight),
            .dropout = dropout,
            .output = output.projected};
  }

  ProjectHeads product(const Projected& shape, RowCount rows, const float* matrix,
                       float* result) const {
    return {rows, input.columns(), shape.heads, shape.width, dropout, input.values, matrix, result};
  }
};

}  // namespace cugat
