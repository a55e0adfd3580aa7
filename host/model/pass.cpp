#include "host/model/pass.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/base/runtime/fail.h"

namespace cugat {

Pass::Pass(Engine& engine, const Network& network, const BatchView& batch,
           const PassOptions& options, std::byte* scratch)
    : engine_(&engine) {
  PassBuilder sizing(engine, batch, network.tensors, options, nullptr, nullptr);
  build(network, sizing, nullptr);

  Arena arena(scratch);
  std::byte* const lasting = arena.take_bytes(sizing.lasting_.bytes());
  std::byte* const temporary = arena.take_bytes(sizing.temporary_bytes_);
  std::byte* const workspace = arena.take_bytes(engine.workspace_bytes(steps_));
  scratch_bytes_ = arena.bytes();
  if (scratch == nullptr) return;
  PassBuilder builder(engine, batch, network.tensors, options, lasting, temporary);
  build(network, builder, workspace);
}

void Pass::build(const Network& network, PassBuilder& builder, std::byte* workspace) {
  const Segment segment = builder.options.segment.value_or(Segment{0, network.stages.size()});
  Activations activations{builder.batch.computed_inputs(), segment.inputs,
                          writable(builder.batch.inputs)};
  for (std::size_t index = segment.begin; index < segment.end; ++index) {
    if (index == network.last_layer) embeddings_ = activations;
    builder.begin_stage(network.stages[index].name);
    activations = network.stages[index].emit(builder, activations);
  }
  output_ = activations;
  attention_weights_ = builder.attention_weights;
  pooling_weights_ = builder.pooling_weights;

  steps_.clear();
  for (const auto& stage : builder.stages_) {
    for (const Operation& op : stage.forward)
      steps_.push_back({op, workspace, stage.name + " forward"});
  }
  for (const auto& stage : builder.stages_ | std::views::reverse) {
    for (const Operation& op : stage.backward)
      steps_.push_back({op, workspace, stage.name + " backward"});
  }
}

std::vector<float> Pass::download(const Activations& activations, std::optional<Index> rows) const {
  const std::size_t heads =
      static_cast<std::size_t>(rows.value_or(activations.rows.capacity)) * activations.heads.count;
  const std::size_t width = activations.heads.width, pitch = padded(activations.heads.width);
  std::vector<float> values = engine_->download<float>(activations.values, heads * pitch);
  for (std::size_t at = 0; at < heads * width && width < pitch; ++at) {
    values[at] = values[at / width * pitch + at % width];
  }
  values.resize(heads * width);
  return values;
}

std::vector<float> Pass::logits(std::optional<Index> rows) const {
  std::vector<float> values = download(output_, rows);
  for (const float logit : values) {
    if (!std::isfinite(logit))
      fail("a logit is ", logit, ": the weights or features are too large");
  }
  return values;
}

}  // namespace cugat
