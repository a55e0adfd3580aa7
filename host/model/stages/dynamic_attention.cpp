// A layer of GATv2 or dot-product attention: its projections, then one operation that attends and
// applies the epilogue. The matrices have the names of PyG's GATv2Conv and TransformerConv.
#include "host/model/stages/attention_layer.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

LayerTensors declare_dynamic(TensorTable& table, const std::string& name,
                             const AttentionStage& layer) {
  const auto matrix = [&](const char* part) { return table.add(layer_matrix(name + part, layer)); };
  LayerTensors tensors;
  if (layer.attention == Attention::gatv2) {
    tensors.values = matrix(".lin_l.weight");
    tensors.queries = matrix(".lin_r.weight");
    tensors.attention = table.add(attention_vector(name + ".att", layer));
  } else {
    tensors.values = matrix(".lin_value.weight");
    tensors.queries = matrix(".lin_query.weight");
    tensors.keys = matrix(".lin_key.weight");
  }
  tensors.bias = table.add({name + ".bias", layer.outputs});
  tensors.residual = matrix(".res.weight");
  TensorSpec edge = layer_matrix(name + ".lin_edge.weight", layer);
  edge.inputs = Heads{1, layer.edge_inputs};
  if (layer.edge_inputs > 0) tensors.edge = table.add(edge);
  return tensors;
}

class DynamicPass : public LayerPass {
 public:
  using LayerPass::LayerPass;

  Activations emit() {
    if (pass_.options.kernels == Kernels::staged)
      fail("gatv2 and dot attention have no staged kernels");
    const Activations output = pass_.output(targets_, layer_.outputs, input_);
    const SideProjection residual = residual_.joined(pass_);
    project_values(residual);
    attend_ = {attention(), dot_product_scale(layer_.outputs.width), epilogue_of(output, residual)};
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
    values_ = {.rows = sources_,
               .heads = shape_.heads,
               .width = shape_.width,
               .dropout = dropout(&DropoutRates::feature, DropoutSite::feature),
               .projected = storage_.before_input(sources_)};
    values_.values = values_.dropout.rate > 0 ? storage_.before_input(sources_) : values_.projected;
    project(pass_, input_, tensors_.values, values_, residual);
  }

  /// The attention's arguments. Making them emits the projections of the queries and the keys.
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
        .edge_features = edge_features(),
        .dropout = dropout(&DropoutRates::attention, DropoutSite::attention),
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

  SideProduct queries_{targets_, input_.columns(), columns_, input_.values, tensors_.queries};
  SideProduct keys_{sources_, input_.columns(), columns_, input_.values, tensors_.keys};
  Projected values_;
  AttendDynamic attend_;
};

}  // namespace

Stage dynamic_attention_stage(TensorTable& table, const std::string& name,
                              const AttentionStage& layer) {
  return LayerPass::stage<DynamicPass>(layer, declare_dynamic(table, name, layer));
}

}  // namespace cugat
