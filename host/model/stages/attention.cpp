// The paper's layer. Fused, it is two operations forward: one projects and scores, and one attends
// and applies the epilogue. Fixed weights, and Kernels::staged, take the staged operations.
#include <cmath>

#include "host/model/stages/attention_layer.h"

namespace cugat {
namespace {

LayerTensors declare(TensorTable& table, const std::string& name, const AttentionStage& layer) {
  const Heads& heads = layer.outputs;
  LayerTensors tensors{.values = table.add(layer_matrix(name + ".lin.weight", layer))};
  if (layer.attention == Attention::learned) {
    tensors.source = table.add(attention_vector(name + ".att_src", layer));
    tensors.target = table.add(attention_vector(name + ".att_dst", layer));
    tensors.source_bias = table.add({name + ".att_src_bias", {1, heads.count}});
    tensors.target_bias = table.add({name + ".att_dst_bias", {1, heads.count}});
  }
  tensors.bias = table.add({.name = name + ".bias",
                            .outputs = heads,
                            .units = layer.gives_logits ? Units::output_bias : Units::none,
                            .heads_may_share = layer.gives_logits});
  if (layer.residual == Residual::projected) {
    TensorSpec residual = layer_matrix(name + ".res.weight", layer);
    residual.heads_may_share = layer.gives_logits;
    tensors.residual = table.add(residual);
  }
  if (layer.residual == Residual::identity)
    tensors.residual = table.add_identity(heads, layer.inputs);
  if (layer.attention == Attention::learned && layer.edge_inputs > 0) {
    tensors.edge = table.add({.name = name + ".att_edge",
                              .outputs = {1, layer.edge_inputs * heads.count},
                              .shape = {layer.edge_inputs, heads.count},
                              .bound = 1 / std::sqrt(layer.edge_inputs)});
  }
  return tensors;
}

class AttentionPass : public LayerPass {
 public:
  using LayerPass::LayerPass;

  Activations emit() {
    const Activations output = pass_.output(targets_, layer_.outputs, input_);
    const SideProjection residual = residual_.joined(pass_);
    project_and_score(residual);
    epilogue_ = epilogue_of(output, residual);
    attend();
    if (pass_.training()) backward();
    return output;
  }

 private:
  bool learned() const { return layer_.attention == Attention::learned; }
  bool fused() const { return learned() && pass_.options.kernels == Kernels::fused; }

  ScoreParameters score_parameters(float* (PassBuilder::*locate)(const Parameter&) const) const {
    return {(pass_.*locate)(tensors_.source), (pass_.*locate)(tensors_.target),
            (pass_.*locate)(tensors_.source_bias), (pass_.*locate)(tensors_.target_bias)};
  }

  RowCount edges() const { return {graph_.edges, pass_.batch.layers[layer_.layer].live_edges, 0}; }

  HeadMasks head_masks() const {
    return {pass_, input_, tensors_.values, dropout(&DropoutRates::input, DropoutSite::input)};
  }

  AggregateForward aggregation() const {
    return {.shape = shape_,
            .weights = learned() ? weights_ : pass_.batch.edge_weights,
            .heads_share_weights = !learned(),
            .values = attention_.values,
            .dropout = attention_.dropout,
            .output = attention_.output};
  }

  void project_and_score(const SideProjection& residual) {
    const RowCount rows = sources_;
    projected_ = {rows,
                  shape_.heads,
                  shape_.width,
                  score_parameters(&PassBuilder::value),
                  dropout(&DropoutRates::feature, DropoutSite::feature),
                  pass_.saved(rows, columns_)};
    projected_.values =
        projected_.dropout.rate > 0 ? storage_.before_input(rows) : projected_.projected;
    if (learned()) {
      projected_.source_scores = pass_.saved(rows, shape_.heads);
      projected_.target_scores = pass_.saved(rows, shape_.heads);
    }
    if (pass_.masks_each_head(shape_.heads)) return head_masks().project(projected_, residual);
    project(pass_, input_, tensors_.values, projected_, residual);
  }

  void attend() {
    attention_ = {.shape = shape_,
                  .scores = {projected_.source_scores, projected_.target_scores},
                  .values = storage_.input(projected_.values, sources_),
                  .dropout = dropout(&DropoutRates::attention, DropoutSite::attention)};
    if (tensors_.edge) {
      float* scores = pass_.saved(graph_.edges, shape_.heads);
      pass_.forward(ScoreEdges{edges(), {shape_.heads, edge_features(), scores}});
      attention_.scores.edge = scores;
    }
    if (learned() && (!fused() || pass_.options.keep_weights)) {
      weights_ = pass_.lasting(graph_.edges, shape_.heads);
      pass_.forward(OnGraph{graph_, EdgeLogitsForward{shape_.heads, attention_.scores, weights_}});
      pass_.forward(OnGraph{graph_, SoftmaxForward{shape_.heads, weights_, weights_}});
    }
    pass_.attention_weights.push_back(weights_);
    if (!fused()) {
      const Storage::Result sums = storage_.result(targets_);
      attention_.output = sums.stored;
      pass_.forward(OnGraph{graph_, aggregation()});
      storage_.widen_forward(sums);
      return pass_.forward(Activate{targets_, columns_, sums.wide, epilogue_});
    }
    if (pass_.training()) {
      // In 16 bits the kernels save an output of their own.
      if (!storage_.narrow()) attention_.output = storage_.saved(targets_);
      attention_.saved = pass_.saved<std::byte>(
          static_cast<std::int64_t>(pass_.engine.saved_bytes(targets_, shape_)));
    }
    pass_.forward(OnGraph{graph_, Attend{attention_, epilogue_}});
  }

  void backward() {
    // This array holds the values' gradient, and after ScoresBackward the projection's.
    const Storage::Result gradient = storage_.result(sources_);
    ScoreGradients grad_scores;
    if (learned()) {
      grad_scores = {pass_.temporary(sources_, shape_.heads),
                     pass_.lasting(targets_, shape_.heads)};
    }
    if (tensors_.edge) grad_scores.edge = pass_.temporary(graph_.edges, shape_.heads);
    attend_backward(gradient.stored, grad_scores);
    storage_.widen_backward(gradient);
    pass_.backward(ScoresBackward{.forward = projected_,
                                  .targets = targets_,
                                  .grad_source_scores = grad_scores.source,
                                  .grad_target_scores = grad_scores.target,
                                  .grad_output = epilogue_.gradient,
                                  .gradient = gradient.wide,
                                  .grad_parameters = score_parameters(&PassBuilder::gradient),
                                  .grad_bias = pass_.gradient(tensors_.bias)});
    const SideGradients residual = residual_.joined(pass_, epilogue_.gradient);
    if (pass_.masks_each_head(shape_.heads)) {
      head_masks().project_backward(projected_, gradient.wide, residual);
    } else {
      project_backward(pass_, input_, tensors_.values, projected_, gradient.wide, residual);
    }
    if (!tensors_.edge) return;
    const EdgeFeatureGradients grad{.weight = pass_.gradient(tensors_.edge)};
    pass_.backward(
        ScoreEdgesBackward{edges(), {shape_.heads, edge_features(), grad_scores.edge, grad}});
  }

  void attend_backward(void* grad_values, const ScoreGradients& grad_scores) {
    Epilogue epilogue = epilogue_;
    const void* grad_output = storage_.grad_output(epilogue, targets_, fused());
    if (fused()) {
      return pass_.backward(OnGraph{
          graph_, AttendBackward{{attention_, grad_output, grad_values, grad_scores}, epilogue}});
    }
    float* per_edge = learned() ? pass_.temporary(graph_.edges, shape_.heads) : nullptr;
    pass_.backward(
        OnGraph{graph_, AggregateBackward{aggregation(), grad_output, grad_values, per_edge}});
    if (!learned()) return;
    pass_.backward(OnGraph{graph_, SoftmaxBackward{shape_.heads, weights_, per_edge, per_edge}});
    pass_.backward(OnGraph{
        graph_, EdgeLogitsBackward{shape_.heads, attention_.scores, per_edge, grad_scores}});
  }

  Projected projected_;
  AttentionForward attention_;
  float* weights_ = nullptr;
  Epilogue epilogue_;
};

}  // namespace

Stage attention_stage(TensorTable& table, const std::string& name, const AttentionStage& layer) {
  return LayerPass::stage<AttentionPass>(layer, declare(table, name, layer));
}

}  // namespace cugat
