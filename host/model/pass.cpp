#include "host/model/pass.h"

#include <algorithm>
#include <cmath>

#include "host/model/layers.h"
#include "kernels/base/fail.h"

namespace cugat {

std::uint32_t dropout_site(Index batch, std::size_t layer, DropoutSite site) {
  return static_cast<std::uint32_t>((batch * kMaxLayers + layer) * 3) +
         static_cast<std::uint32_t>(site);
}

Pass::Pass(Engine& engine, const Batch& batch, PassOptions options, std::byte* scratch)
    : engine_(&engine), batch_(&batch), options_(std::move(options)), arena_(scratch) {
  const std::size_t layers = options_.parameters.size();
  for (std::size_t layer = 0; layer < layers; ++layer) forward(layer);
  if (options_.schedule) take_loss();
  for (std::size_t layer = training() ? layers : 0; layer-- > 0;) backward(layer);
  workspace_ = arena_.take<std::byte>(static_cast<std::int64_t>(workspace_bytes()));
}

std::size_t Pass::workspace_bytes() const {
  std::size_t bytes = 0;
  for (const Operation& op : operations()) bytes = std::max(bytes, engine_->workspace_bytes(op));
  return bytes;
}

std::vector<Operation> Pass::operations() const {
  std::vector<Operation> all;
  for (const Stage& stage : stages_) all.insert(all.end(), stage.steps.begin(), stage.steps.end());
  return all;
}

Dropout Pass::dropout(std::size_t layer, DropoutSite site, float rate) const {
  return {rate, options_.dropout_seed, dropout_site(options_.batch, layer, site)};
}

SparseInput Pass::sparse_input() const {
  return {batch_->subgraph->inputs.data(), dropout(0, DropoutSite::input, options_.dropout.input)};
}

AggregateForward Pass::aggregation(const Tape& tape) const {
  return {.shape = tape.attention.shape,
          .weights = learned() ? tape.weights : batch_->subgraph->edge_weights.data(),
          .heads_share_weights = !learned(),
          .values = tape.attention.values,
          .dropout = tape.attention.dropout,
          .output = tape.attention.output};
}

// ---- Forward ----

void Pass::forward(std::size_t layer) {
  stages_.push_back({text("layer ", layer, " forward")});
  const LayerParameters& own = options_.parameters[layer];
  const Index targets = graph(layer).targets;
  Tape tape;
  project(layer, tape);

  tape.epilogue = {.activated = take(targets, own.columns()), .bias = own.bias};
  if (layer + 1 < options_.parameters.size()) {
    tape.epilogue.activation =
        options_.attention == Attention::gcn ? Activation::relu : Activation::elu;
    tape.epilogue.dropout = dropout(layer + 1, DropoutSite::input, options_.dropout.input);
  }
  if (training()) tape.epilogue.gradient = take(targets, own.columns());
  if (own.residual != Residual::none) {
    float* residual = take(targets, own.columns());
    add(Multiply{targets, own.columns(), own.inputs, tape.input, own.residual_weight, residual});
    tape.epilogue.residual = residual;
  }
  attend(layer, tape);
  tapes_.push_back(tape);
}

void Pass::project(std::size_t layer, Tape& tape) {
  const LayerParameters& own = options_.parameters[layer];
  const Index rows = graph(layer).sources;
  Projected& output = tape.projected;
  output = {rows, own.heads, own.width, own.scores,
            dropout(layer, DropoutSite::feature, options_.dropout.feature)};
  output.projected = take(rows, own.columns());
  output.values = options_.dropout.feature > 0 ? take(rows, own.columns()) : output.projected;
  if (learned()) {
    output.source_scores = take(rows, own.heads);
    output.target_scores = take(rows, own.heads);
  }
  if (sparse(layer))
    return add(OnGraph{batch_->sparse_inputs->data().view,
                       ProjectSparse{sparse_input(), own.weight, output}});

  // The layer before has applied this one's dropout, so only the first has to do it.
  tape.input = layer > 0 ? tapes_.back().epilogue.activated : batch_->subgraph->inputs.data();
  if (layer == 0 && options_.dropout.input > 0) {
    const Epilogue dropped{.activated = take(rows, own.inputs),
                           .dropout = dropout(0, DropoutSite::input, options_.dropout.input)};
    add(Activate{rows, own.inputs, tape.input, dropped});
    tape.input = dropped.activated;
  }
  add(ProjectDense{own.inputs, tape.input, own.weight, output});
}

void Pass::attend(std::size_t layer, Tape& tape) {
  const LayerParameters& own = options_.parameters[layer];
  const Index targets = graph(layer).targets;
  AttentionForward& args = tape.attention;
  args = {.shape = {own.heads, own.width},
          .scores = {tape.projected.source_scores, tape.projected.target_scores},
          .values = tape.projected.values,
          .dropout = dropout(layer, DropoutSite::attention, options_.dropout.attention)};
  if (learned() && (!fused() || options_.keep_weights)) {
    tape.weights = take(graph(layer).edges, own.heads);
    add(layer, EdgeLogitsForward{own.heads, args.scores, tape.weights});
    add(layer, SoftmaxForward{own.heads, tape.weights, tape.weights});
  }
  if (!fused()) {
    float* output = take(targets, own.columns());
    args.output = output;
    add(layer, aggregation(tape));
    return add(Activate{targets, own.columns(), output, tape.epilogue});
  }
  if (training()) {
    args.output = take(targets, own.columns());
    args.saved = arena_.take<std::byte>(
        static_cast<std::int64_t>(engine_->saved_bytes(targets, args.shape)));
  }
  add(layer, Attend{args, tape.epilogue});
}

void Pass::take_loss() {
  stages_.push_back({"loss"});
  Loss loss = batch_->loss();
  loss.heads = options_.parameters.back().heads;
  loss.width = options_.parameters.back().width;
  loss.head_logits = tapes_.back().epilogue.activated;
  loss.gradient = tapes_.back().epilogue.gradient;
  loss.gradient_rows = batch_->layers.back().targets();
  loss.schedule = *options_.schedule;
  loss.batch = options_.batch;
  add(loss);
}

// ---- Backward ----

void Pass::backward(std::size_t layer) {
  stages_.push_back({text("layer ", layer, " backward")});
  const LayerParameters& grad = options_.gradients[layer];
  const GraphView& view = graph(layer);
  float* gradient = take(view.sources, grad.columns());  // Of the values, then of the projection.
  ScoreGradients grad_scores;
  if (learned()) grad_scores = {take(view.sources, grad.heads), take(view.targets, grad.heads)};
  attend_backward(layer, gradient, grad_scores);
  add(ScoresBackward{.forward = tapes_[layer].projected,
                     .targets = view.targets,
                     .grad_source_scores = grad_scores.source,
                     .grad_target_scores = grad_scores.target,
                     .grad_output = tapes_[layer].epilogue.gradient,
                     .gradient = gradient,
                     .grad_parameters = grad.scores,
                     .grad_bias = grad.bias});
  project_backward(layer, gradient);
}

void Pass::attend_backward(std::size_t layer, float* grad_values,
                           const ScoreGradients& grad_scores) {
  const Tape& tape = tapes_[layer];
  const LayerParameters& own = options_.parameters[layer];
  const float* grad_output = tape.epilogue.gradient;
  if (fused()) {
    return add(layer, AttendBackward{{tape.attention, grad_output, grad_values, grad_scores},
                                     tape.epilogue});
  }
  if (tape.epilogue.activation != Activation::none) {
    add(ActivateBackward{graph(layer).targets, own.columns(), tape.epilogue});
  }
  float* per_edge = learned() ? take(graph(layer).edges, own.heads) : nullptr;
  add(layer, AggregateBackward{aggregation(tape), grad_output, grad_values, per_edge});
  if (!learned()) return;
  add(layer, SoftmaxBackward{own.heads, tape.weights, per_edge, per_edge});
  add(layer, EdgeLogitsBackward{own.heads, tape.attention.scores, per_edge, grad_scores});
}

void Pass::project_backward(std::size_t layer, const float* grad_projected) {
  const Tape& tape = tapes_[layer];
  const LayerParameters& own = options_.parameters[layer];
  const LayerParameters& grad = options_.gradients[layer];
  if (sparse(layer)) {
    return add(OnGraph{
        batch_->sparse_inputs->data().view,
        ProjectSparseBackward{sparse_input(), own.heads, own.width, grad_projected, grad.weight}});
  }
  float* grad_input = layer > 0 ? tapes_[layer - 1].epilogue.gradient : nullptr;
  add(ProjectDenseBackward{graph(layer).sources, own.inputs, own.columns(), tape.input, own.weight,
                           grad_projected, grad.weight, grad_input});

  const Index targets = graph(layer).targets;
  if (own.residual == Residual::projected) {
    add(Multiply{own.inputs, own.columns(), targets, tape.input, tape.epilogue.gradient,
                 grad.residual_weight, /*transpose_left=*/true});
  }
  if (own.residual != Residual::none && layer > 0) {
    add(Multiply{targets, own.inputs, own.columns(), tape.epilogue.gradient, own.residual_weight,
                 grad_input, /*transpose_left=*/false, /*transpose_right=*/true,
                 /*accumulate=*/true});
  }
}

// ---- Running it ----

void Pass::enqueue() const {
  for (const Stage& stage : stages_) {
    engine_->annotate(stage.name.c_str(), [&] {
      for (const Operation& op : stage.steps) engine_->enqueue(op, workspace_);
    });
  }
}

std::vector<float> Pass::activations(std::size_t layer, Index width) const {
  const LayerParameters& own = options_.parameters[layer];
  const std::size_t heads = static_cast<std::size_t>(graph(layer).targets) * own.heads;
  std::vector<float> values =
      engine_->download(tapes_[layer].epilogue.activated, heads * own.width);
  for (std::size_t at = 0; at < heads * width && width < own.width; ++at) {
    values[at] = values[at / width * own.width + at % width];
  }
  values.resize(heads * width);
  return values;
}

std::vector<float> Pass::logits() const {
  const std::size_t outputs = batch_->truth.outputs;
  const std::size_t heads = options_.parameters.back().heads;
  const std::vector<float> each = activations(tapes_.size() - 1, batch_->truth.outputs);
  std::vector<float> means(each.size() / heads);
  for (std::size_t at = 0; at < each.size(); ++at) {
    means[at / (heads * outputs) * outputs + at % outputs] += each[at];
  }
  for (float& mean : means) {
    mean /= static_cast<float>(heads);
    if (!std::isfinite(mean)) fail("a logit is ", mean, ": the weights or features are too large");
  }
  return means;
}

std::vector<float> Pass::attention_weights(std::size_t layer) const {
  return engine_->download<float>(
      tapes_[layer].weights,
      static_cast<std::size_t>(graph(layer).edges) * options_.parameters[layer].heads);
}

}  // namespace cugat
