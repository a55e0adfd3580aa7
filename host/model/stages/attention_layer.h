// What the stages of GAT and of dynamic attention have in common.
#pragma once

#include <cmath>

#include "host/model/stages/projection.h"
#include "host/model/stages/stages.h"

namespace cugat {

/// The rows that attention reads and writes, in the pass's precision. The rest of a model is fp32,
/// so in bf16 they are converted on the way in and out: one pass over the nodes halves the bytes of
/// a pass over the edges. In fp32 nothing is copied.
class Storage {
 public:
  Storage(PassBuilder& pass, Index columns) : pass_(pass), columns_(columns) {}

  bool narrow() const { return pass_.options.precision != Precision::fp32; }

  void* saved(RowCount rows) const { return pass_.saved<std::byte>(rows, row_bytes()); }
  /// Room for an fp32 array that goes through `input`. Only the result must last until backward.
  float* before_input(RowCount rows) const {
    return narrow() ? pass_.temporary(rows, columns_) : pass_.saved(rows, columns_);
  }

  /// The array as attention reads it.
  const void* input(const float* array, RowCount rows) const {
    if (!narrow()) return array;
    const Narrow op{rows, columns_, array, saved(rows)};
    pass_.forward(op);
    return op.narrow;
  }

  /// The gradient for attention's backward pass. Only a `fused` one in fp32 can undo the epilogue
  /// itself. For any other, this undoes it and clears it.
  const void* grad_output(Epilogue& epilogue, RowCount rows, bool fused) const {
    const float* gradient = epilogue.gradient;
    if (fused && !narrow()) return gradient;
    if (epilogue.activation != Activation::none)
      pass_.backward(ActivateBackward{rows, columns_, epilogue});
    epilogue = {};
    if (!narrow()) return gradient;
    const Narrow op{rows, columns_, gradient, pass_.temporary<std::byte>(rows, row_bytes())};
    pass_.backward(op);
    return op.narrow;
  }

  /// An array that attention writes to `stored`, and the rest of the stage reads from `wide`.
  struct Result {
    RowCount rows;
    float* wide;
    void* stored;
  };
  Result result(RowCount rows) const {
    float* wide = pass_.temporary(rows, columns_);
    return {rows, wide,
            narrow() ? static_cast<void*>(pass_.temporary<std::byte>(rows, row_bytes())) : wide};
  }
  void widen_forward(const Result& result) const {
    if (narrow()) pass_.forward(Widen{result.rows, columns_, result.stored, result.wide});
  }
  void widen_backward(const Result& result) const {
    if (narrow()) pass_.backward(Widen{result.rows, columns_, result.stored, result.wide});
  }

 private:
  std::int64_t row_bytes() const {
    return columns_ * static_cast<std::int64_t>(element_bytes(pass_.options.precision));
  }

  PassBuilder& pass_;
  Index columns_;
};

/// The tensors of an attention layer. It has only those that its kind of attention needs.
struct LayerTensors {
  Parameter values, bias, residual, edge;
  Parameter source, target, source_bias, target_bias;  ///< GAT's.
  Parameter queries, keys, attention;  ///< GATv2 has no `keys`, and dot has no `attention`.
};

// A layer's matrices and attention vectors start Glorot uniform for each head.
inline TensorSpec layer_matrix(const std::string& name, const AttentionStage& layer) {
  return {.name = name,
          .outputs = layer.outputs,
          .inputs = layer.inputs,
          .bound = std::sqrt(6.0 / (layer.outputs.width + layer.inputs.columns())),
          .units = layer.gives_logits ? Units::output : Units::none,
          .identity = layer.starts_as_identity};
}
inline TensorSpec attention_vector(const std::string& name, const AttentionStage& layer) {
  return {.name = name,
          .outputs = layer.outputs,
          .shape = {1, layer.outputs.count, layer.outputs.width},
          .bound = std::sqrt(6.0 / (layer.outputs.width + 1)),
          .units = layer.gives_logits ? Units::inverse : Units::none};
}

/// The base of a class whose `emit` gives one layer's operations in one pass.
class LayerPass {
 public:
  LayerPass(PassBuilder& pass, const AttentionStage& layer, const LayerTensors& tensors,
            const Activations& input)
      : pass_(pass), layer_(layer), tensors_(tensors), input_(input) {}

  template <class Derived>
  static Stage stage(const AttentionStage& layer, const LayerTensors& tensors) {
    return {"layer " + std::to_string(layer.layer),
            [=](PassBuilder& pass, const Activations& input) {
              return Derived(pass, layer, tensors, input).emit();
            }};
  }

 protected:
  Dropout dropout(float DropoutRates::* rate, DropoutSite site) const {
    return pass_.dropout(pass_.options.dropout.*rate, layer_.layer, site);
  }
  EdgeFeatures edge_features() const {
    return {layer_.edge_inputs, pass_.batch.edge_inputs, pass_.value(tensors_.edge)};
  }
  Epilogue epilogue_of(const Activations& output, const SideProjection& residual) const {
    return {.activated = output.values,
            .bias = pass_.value(tensors_.bias),
            .residual = residual.product,
            .activation = layer_.activation,
            .dropout = pass_.dropout(layer_.dropout),
            .gradient = output.gradient};
  }

  PassBuilder& pass_;
  const AttentionStage& layer_;
  const LayerTensors& tensors_;
  const Activations& input_;
  const GraphView& graph_ = pass_.graph(layer_.layer);
  RowCount sources_ = graph_.source_rows(), targets_ = graph_.target_rows();
  Shape shape_{layer_.outputs.count, padded(layer_.outputs.width), pass_.options.precision};
  Index columns_ = layer_.outputs.padded_columns();
  Storage storage_{pass_, columns_};
  SideProduct residual_{targets_, input_.columns(), columns_, input_.values, tensors_.residual};
};

}  // namespace cugat
