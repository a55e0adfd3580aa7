#include "host/model/pass.h"

#include <cmath>
#include <ranges>
#include <utility>

#include "host/model/lists.h"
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
  output_ = {builder.batch.computed_inputs(), segment.inputs, writable(builder.batch.inputs)};
  std::vector<Sequence> backward;
  for (std::size_t index = segment.begin; index < segment.end; ++index) {
    if (index == network.last_layer) embeddings_ = output_;
    builder.stage_ = network.stages[index].name;
    builder.temporary_ = Arena(builder.temporary_start_);
    output_ = network.stages[index].emit(builder, output_);
    backward.push_back(std::exchange(builder.backward_, {}));
  }
  attention_weights_ = builder.attention_weights;
  pooling_weights_ = builder.pooling_weights;

  steps_ = std::move(builder.forward_);
  for (Sequence& stage : backward | std::views::reverse) extend(steps_, std::move(stage));
  for (Step& step : steps_) step.workspace = workspace;
}

std::vector<float> Pass::download(const Activations& array, std::optional<Index> rows) const {
  const std::size_t heads =
      static_cast<std::size_t>(rows.value_or(array.rows.capacity)) * array.heads.count;
  const std::size_t width = array.heads.width, pitch = padded(array.heads.width);
  std::vector<float> values = engine_->download<float>(array.values, heads * pitch);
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
