// A layer of GATv2 or dot-product attention: its projections, then one operation that attends and
// applies the epilogue. The matrices have the names of PyG's GATv2Conv and TransformerConv.
#include <cmath>

#include "host/model/stages/projection.h"
#include "host/model/stages/stages.h"
#include "host/model/stages/storage.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// gatv2 has no `keys`, as its values are its keys. dot has no `attention`.
struct DynamicTensors {
  Parameter values, queries, keys, attention, bias, residual, edge;
};

/// Glorot uniform for each head, and a bias of zero.
DynamicTensors declare_dynamic(TensorTable& table, const std::string& name,
                               const AttentionStage& layer) {
  const Heads& heads = layer.outputs;
  const auto matrix = [&](const char* part, const Heads& inputs) {
    return table.add({.name = name + part,
                      .outputs = heads,
                      .inputs = inputs,
                      .bound = std::sqrt(6.0 / (heads.width + layer.inputs.columns()))});
  };
  DynamicTensors tensors;
  if (layer.attention == Attention::gatv2) {
    tensors.values = matrix(".lin_l.weight", layer.inputs);
    tensors.queries = matrix(".lin_r.weight", layer.inputs);
    tensors.attention = table.add({.name = name + ".att",
                                   .outputs = heads,
                                   .shape = {1, heads.count, heads.width},
                                   .bound = std::sqrt(6.0 / (heads.width + 1))});
  } else {
    tensors.values = matrix(".lin_value.weight", layer.inputs);
    tensors.queries = matrix(".lin_query.weight", layer.inputs);
    tensors.keys = matrix(".lin_key.weight", layer.inputs);
  }
  tensors.bias = table.add({name + ".bias", heads});
  tensors.residual = matrix(".res.weight", layer.inputs);
  if (layer.edge_inputs > 0) tensors.edge = matrix(".lin_edge.weight", {1, layer.edge_inputs});
  return tensors;
}

/// The layer's operations in one pass.
class DynamicPass {
 public:
  DynamicPass(PassBuilder& pass, const AttentionStage& layer, const DynamicTensors& tensors,
              const Activations& input)
      : pass_(pass),
        layer_(layer),
        tensors_(tensors),
        input_(input),
        graph_(pass.graph(layer.layer)),
        sources_(graph_.source_rows()),
        targets_(graph_.target_rows()),
        shape_{layer.outputs.count, padded(layer.outputs.width), pass.options.precision},
        columns_(layer.outputs.padded_columns()),
        storage_(pass, columns_),
        queries_{targets_, input.columns(), columns_, input.values, tensors.queries},
        keys_{sources_, input.columns(), columns_, input.values, tensors.keys},
        residual_{targets_, input.columns(), columns_, input.values, tensors.residual} {}

  Activations emit() {
    if (pass_.options.kernels == Kernels::staged)
      fail("gatv2 and dot attention have no staged kernels");
    const Activations output = pass_.output(targets_, layer_.outputs, input_);
    const SideProjection residual = residual_.joined(pass_);
    project_values(residual);
    attend_ = {.args = attention(),
               .scale = dot_product_scale(layer_.outputs.width),
               .epilogue = {.activated = output.values,
                            .bias = pass_.value(tensors_.bias),
                            .residual = residual.product,
                            .activation = layer_.activation,
                            .dropout = pass_.dropout(layer_.dropout),
                            .gradient = output.gradient}};
    pass_.forward(OnGraph{graph_, attend_});
    pass_.attention_weights.push_back(attend_.args.weights);
    if (pass_.training()) backward();
    return output;
  }

 private:
  bool dot() const { return layer_.attention == Attention::dot; }
  const void* stored_product(const SideProduct& side) const {
    return storage_.input(side.forward(pass_, storage_.before_input(side.rows)), side.rows);
  }

  void project_values(const SideProjection& residual) {
    const float rate = pass_.options.dropout.feature;
    values_ = {.rows = sources_,
               .heads = shape_.heads,
               .width = shape_.width,
               .dropout = pass_.dropout(rate, layer_.layer, DropoutSite::feature),
               .projected = storage_.before_input(sources_)};
    values_.values = rate > 0 ? storage_.before_input(sources_) : values_.projected;
    project(pass_, input_, tensors_.values, values_, residual);
  }

  /// Also emits the projections of the queries and the keys.
  DynamicAttentionForward attention() const {
    const bool training = pass_.training();
    const void* values = storage_.input(values_.values, sources_);
    return {
        .shape = shape_,
        .scoring = dot() ? Scoring::dot : Scoring::gatv2,
        .queries = stored_product(queries_),
        .keys = dot() ? stored_product(keys_) : values,
        .values = values,
        .attention = pass_.value(tensors_.attention),
        .edge_features = {layer_.edge_inputs, pass_.batch.edge_inputs, pass_.value(tensors_.edge)},
        .dropout =
            pass_.dropout(pass_.options.dropout.attention, layer_.layer, DropoutSite::attention),
        .output = training || storage_.narrow() ? storage_.saved(targets_) : nullptr,
        .saved = training ? pass_.saved(targets_, std::int64_t{2} * shape_.heads) : nullptr,
        .weights = pass_.options.keep_weights ? pass_.lasting(graph_.edges, shape_.heads) : nullptr,
        .unrounded_output =
            training && storage_.narrow() ? pass_.saved(targets_, columns_) : nullptr};
  }

  void backward() const {
    const float* grad_output = attend_.epilogue.gradient;
    const Storage::Result grad_queries = storage_.result(targets_);
    const Storage::Result grad_values = storage_.result(sources_);
    const Storage::Result grad_keys = dot() ? storage_.result(sources_) : grad_values;
    Epilogue epilogue = attend_.epilogue;
    const DynamicAttentionBackward gradients{
        attend_.args,
        storage_.grad_output(epilogue, targets_, /*fused=*/true),
        grad_queries.stored,
        grad_keys.stored,
        grad_values.stored,
        pass_.gradient(tensors_.attention),
        {.weight = pass_.gradient(tensors_.edge)}};
    pass_.backward(OnGraph{graph_, AttendDynamicBackward{gradients, attend_.scale, epilogue}});
    storage_.widen_backward(grad_queries);
    storage_.widen_backward(grad_values);
    if (dot()) storage_.widen_backward(grad_keys);
    // With no scores, this undoes the values' dropout and sums the bias's gradient.
    pass_.backward(ScoresBackward{.forward = values_,
                                  .targets = targets_,
                                  .grad_output = grad_output,
                                  .gradient = grad_values.wide,
                                  .grad_bias = pass_.gradient(tensors_.bias)});
    project_backward(pass_, input_, tensors_.values, values_, grad_values.wide,
                     residual_.joined(pass_, grad_output));
    queries_.backward(pass_, grad_queries.wide, input_.gradient);
    if (dot()) keys_.backward(pass_, grad_keys.wide, input_.gradient);
  }

  PassBuilder& pass_;
  const AttentionStage& layer_;
  const DynamicTensors& tensors_;
  const Activations& input_;
  const GraphView& graph_;
  RowCount sources_, targets_;
  Shape shape_;
  Index columns_;
  Storage storage_;
  SideProduct queries_, keys_, residual_;
  Projected values_;
  AttendDynamic attend_;
};

}  // namespace

Stage dynamic_attention_stage(TensorTable& table, const std::string& name,
                              const AttentionStage& layer) {
  return {"layer " + std::to_string(layer.layer),
          [layer, tensors = declare_dynamic(table, name, layer)](PassBuilder& pass,
                                                                 const Activations& input) {
            return DynamicPass(pass, layer, tensors, input).emit();
          }};
}

}  // namespace cugat
