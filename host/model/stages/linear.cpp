#include <cmath>

#include "host/model/stages/projection.h"
#include "host/model/stages/stages.h"

namespace cugat {
namespace {

struct LinearTensors {
  Parameter weight, bias, labels;
};

Activations emit_linear(PassBuilder& pass, const LinearStage& layer, const LinearTensors& tensors,
                        const Activations& input) {
  const Activations output = pass.output(input.rows, layer.outputs, input);
  const RowCount rows = output.rows;
  const Index columns = output.columns();
  const Projected product{.rows = rows,
                          .heads = 1,
                          .width = columns,
                          .projected = output.values,
                          .values = output.values};
  project(pass, input, tensors.weight, product);

  SideProduct labels{rows, padded(layer.label_columns), columns, nullptr, tensors.labels};
  if (tensors.labels) labels.input = visible_labels(pass, rows, labels.inputs);
  const Epilogue epilogue{
      .activated = output.values,
      .bias = pass.value(tensors.bias),
      .residual = tensors.labels ? labels.forward(pass, pass.temporary(rows, columns)) : nullptr,
      .activation = layer.activation,
      .dropout = pass.dropout(layer.dropout),
      .gradient = output.gradient};
  pass.forward(Activate{rows, columns, output.values, epilogue});
  if (!pass.training()) return output;

  if (layer.activation != Activation::none || epilogue.dropout.rate > 0) {
    pass.backward(ActivateBackward{rows, columns, epilogue});
  }
  // With no scores, this sums the bias's gradient and leaves the rest as it is.
  pass.backward(ScoresBackward{.forward = product,
                               .targets = rows,
                               .grad_output = output.gradient,
                               .gradient = output.gradient,
                               .grad_bias = pass.gradient(tensors.bias)});
  project_backward(pass, input, tensors.weight, product, output.gradient);
  if (tensors.labels) labels.backward(pass, output.gradient, nullptr);
  return output;
}

}  // namespace

Stage linear_stage(TensorTable& table, const std::string& name, const LinearStage& layer) {
  const auto matrix = [&](const std::string& called, const Heads& inputs, Units units) {
    return table.add({.name = called + ".weight",
                      .outputs = layer.outputs,
                      .inputs = inputs,
                      .bound = 1 / std::sqrt(inputs.columns()),
                      .units = units,
                      .identity = layer.starts_as_identity});
  };
  LinearTensors tensors{
      matrix(name, layer.inputs, layer.gives_logits ? Units::output : Units::none)};
  tensors.bias = table.add({.name = name + ".bias",
                            .outputs = layer.outputs,
                            .units = layer.gives_logits ? Units::output_bias : Units::none});
  if (layer.label_columns > 0) {
    tensors.labels = matrix("labels", {1, layer.label_columns},
                            layer.labels_are_targets ? Units::target_inputs : Units::none);
  }
  return {name, [layer, tensors](PassBuilder& pass, const Activations& input) {
            return emit_linear(pass, layer, tensors, input);
          }};
}

}  // namespace cugat
