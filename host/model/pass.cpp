#include "host/model/pass.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "kernels/base/fail.h"

namespace cugat {

Pass::Pass(Engine& engine, const Network& network, const BatchView& batch,
           const PassOptions& options, std::byte* scratch)
    : engine_(&engine) {
  PassBuilder sizing(engine, batch, network.tensors, options, nullptr, nullptr);
  build(network, sizing);
  std::size_t workspace_bytes = 0;
  for (const Range& range : ranges_) {
    for (const Operation& op : range.operations)
      workspace_bytes = std::max(workspace_bytes, engine.workspace_bytes(op));
  }

  Arena arena(scratch);
  std::byte* const lasting = arena.take_bytes(sizing.lasting_.bytes());
  std::byte* const temporary = arena.take_bytes(sizing.temporary_bytes_);
  workspace_ = arena.take_bytes(workspace_bytes);
  scratch_bytes_ = arena.bytes();
  if (scratch == nullptr) return;
  PassBuilder builder(engine, batch, network.tensors, options, lasting, temporary);
  build(network, builder);
}

void Pass::build(const Network& network, PassBuilder& builder) {
  const Segment segment = builder.options.segment.value_or(Segment{0, network.stages.size()});
  Flow flow{builder.batch.input_rows.capacity, segment.inputs, writable(builder.batch.inputs)};
  for (std::size_t index = segment.begin; index < segment.end; ++index) {
    if (index == network.last_layer) embeddings_ = flow;
    builder.begin_stage(network.stages[index].name);
    flow = network.stages[index].emit(builder, flow);
  }
  logits_ = flow;
  attention_weights_ = builder.attention_weights;
  pooling_weights_ = builder.pooling_weights;

  ranges_.clear();
  for (auto& stage : builder.steps_)
    ranges_.push_back({stage.name + " forward", std::move(stage.forward)});
  for (auto& stage : builder.steps_ | std::views::reverse) {
    ranges_.push_back({stage.name + " backward", std::move(stage.backward)});
  }
  std::erase_if(ranges_, [](const Range& range) { return range.operations.empty(); });
}

void Pass::enqueue() const {
  for (const Range& range : ranges_) {
    engine_->annotate(range.name.c_str(), [&] {
      for (const Operation& op : range.operations) engine_->enqueue(op, workspace_);
    });
  }
}

std::vector<Operation> Pass::operations() const {
  std::vector<Operation> all;
  for (const Range& range : ranges_)
    all.insert(all.end(), range.operations.begin(), range.operations.end());
  return all;
}

std::vector<float> Pass::download(const Flow& flow, std::optional<Index> rows) const {
  const std::size_t heads = static_cast<std::size_t>(rows.value_or(flow.rows)) * flow.heads.count;
  const std::size_t width = flow.heads.width, pitch = padded(flow.heads.width);
  std::vector<float> values = engine_->download<float>(flow.values, heads * pitch);
  for (std::size_t at = 0; at < heads * width && width < pitch; ++at) {
    values[at] = values[at / width * pitch + at % width];
  }
  values.resize(heads * width);
  return values;
}

std::vector<float> Pass::logits(std::optional<Index> rows) const {
  std::vector<float> values = download(logits_, rows);
  for (const float logit : values) {
    if (!std::isfinite(logit))
      fail("a logit is ", logit, ": the weights or features are too large");
  }
  return values;
}

}  // namespace cugat
