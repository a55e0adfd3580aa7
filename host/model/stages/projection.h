// The product that attention and linear stages both begin with, of dense or sparse rows.
#pragma once

#include "host/model/stage.h"

namespace cugat {

/// Emits input x weight. `side` is a second product of the same rows, which must then be dense.
inline void project(PassBuilder& pass, const Activations& input, const Parameter& weight,
                    const Projected& output, const SideProjection& side = {}) {
  if (const auto& sparse = input.sparse) {
    pass.forward(OnGraph{sparse->graph, ProjectSparse{sparse->args, pass.value(weight), output}});
  } else {
    pass.forward(ProjectDense{input.columns(), input.values, pass.value(weight), output, side,
                              pass.options.precision});
  }
}

/// Gives the weight's gradient, and the input's if that is wanted.
inline void project_backward(PassBuilder& pass, const Activations& input, const Parameter& weight,
                             const Projected& output, const float* grad_projected,
                             const SideGradients& side = {}) {
  if (const auto& sparse = input.sparse) {
    OnGraph op{sparse->graph, ProjectSparseBackward{sparse->args, output.heads, output.width,
                                                    grad_projected, pass.gradient(weight)}};
    if (input.transposed_values != nullptr) {  // The kernel then reads them with no indirection.
      op.args.input.values = input.transposed_values;
      op.graph.outgoing.edge_ids = nullptr;
    }
    pass.backward(op);
  } else {
    pass.backward(ProjectDenseBackward{output.rows, input.columns(), output.columns(), input.values,
                                       pass.value(weight), grad_projected, pass.gradient(weight),
                                       input.gradient, /*accumulate=*/false, side,
                                       pass.options.precision});
  }
}

/// The known labels that the model may see in this pass: [rows, columns].
inline const float* visible_labels(PassBuilder& pass, RowCount rows, Index columns) {
  const float* known = pass.batch.known_labels;
  if (!pass.training()) return known;
  float* shown = pass.saved(rows, columns);
  const Dropout all =
      pass.dropout(pass.options.dropout.labels, kMaxLayers - 1, DropoutSite::attention);
  pass.forward(HideRows{rows, columns, pass.shown_labels(), known, shown, all});
  return shown;
}

/// A further product of dense rows, such as one for an epilogue to add: [rows, columns].
struct SideProduct {
  RowCount rows;
  Index inputs;
  Index columns;
  const float* input;
  Parameter weight;

  // The product as the `side` of a projection of the same rows; empty if there is no such weight.
  SideProjection joined(PassBuilder& pass) const {
    return weight ? SideProjection{rows, pass.value(weight), pass.temporary(rows, columns)}
                  : SideProjection{};
  }
  SideGradients joined(const PassBuilder& pass, const float* grad_product) const {
    return {weight ? rows : RowCount{}, pass.value(weight), grad_product,
            weight.fixed ? nullptr : pass.gradient(weight)};
  }

  // The product as operations of its own.
  const float* forward(PassBuilder& pass, float* product) const {
    const Projected output{
        .rows = rows, .heads = 1, .width = columns, .projected = product, .values = product};
    pass.forward(
        ProjectDense{inputs, input, pass.value(weight), output, {}, pass.options.precision});
    return product;
  }
  /// Adds to `grad_input`, unless that is null.
  void backward(PassBuilder& pass, const float* grad_product, float* grad_input) const {
    const SideGradients no_side;
    pass.backward(ProjectDenseBackward{rows, inputs, columns, input, pass.value(weight),
                                       grad_product, pass.gradient(weight), grad_input,
                                       /*accumulate=*/true, no_side, pass.options.precision});
  }
};

/// `project` and `project_backward` for a layer whose heads each drop the inputs by their own mask.
///
/// Sparse inputs are a graph from columns to rows, whose edges have the values as weights. To
/// project them is to aggregate the weight's rows over it, and attention dropout is a mask for each
/// edge and head.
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
