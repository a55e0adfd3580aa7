#include "tests/model/first_batch.h"

#include <algorithm>

#include "host/model/pass.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/fail.h"

namespace cugat::test {
namespace {

HostBatch::Graph download_graph(Engine& engine, const GraphView& view) {
  const Rows& rows = view.incoming;
  if (rows.edge_ids != nullptr) fail("a batch's incoming entries should be its edges");
  const std::vector<Index> neighbours = engine.download(rows.neighbours, view.edges);
  HostBatch::Graph graph{view.targets};
  for (const WorkItem& item :
       engine.download(rows.work.items, rows.work.chunks + rows.work.packed)) {
    for (Index edge = item.begin; edge < item.end && item.partial != WorkItem::kIdle; ++edge) {
      graph.from.push_back(neighbours.at(edge));
      graph.to.push_back(item.row);
      graph.ids.push_back(edge);
    }
  }
  return graph;
}

}  // namespace

FirstBatch::FirstBatch(const Job& job) : job_(job), engine_(*job.engine) {
  const std::uint64_t seed = job.options.seed;
  state_ =
      engine_.upload(std::vector{RunState{.seed = seed, .dropout_seed = dropout_seed(seed, 0)}});
  BatchBuilder sizing(engine_, nullptr);
  job.batches->batch(sizing, {});
  memory_ = engine_.allocate<std::byte>(sizing.bytes());
  const auto workspace = engine_.allocate<std::byte>(sizing.workspace_bytes());
  BatchBuilder builder(engine_, memory_.data());
  view_ = job.batches->batch(builder, {.state = state_.data()});
  for (const Operation& op : builder.operations()) engine_.enqueue(op, workspace.data());
  engine_.synchronize();
  if (engine_.on_cpu()) view_ = view_.fitted();
}

HostBatch FirstBatch::download() const {
  const Scored& scored = view_.loss.scored;
  if (view_.sparse_inputs || scored.task != Task::classes)
    fail("a HostBatch has dense inputs and classes");
  const auto floats = [&](const float* array, std::size_t rows, Index columns) {
    return array != nullptr ? engine_.download(array, rows * columns) : std::vector<float>();
  };
  const Model& model = job_.prepared.model;
  const Index rows = view_.input_rows.capacity, edges = view_.layers.front().view.edges;
  HostBatch batch{.rows = rows,
                  .inputs = floats(view_.inputs, rows, padded(input_count(model))),
                  .edge_inputs = floats(view_.edge_inputs, edges, edge_input_count(model)),
                  .edge_weights = floats(view_.edge_weights, edges, 1),
                  .labels = engine_.download(scored.labels, scored.nodes),
                  .terms = scored.terms};
  for (const LiveGraph& layer : view_.layers)
    batch.layers.push_back(download_graph(engine_, layer.view));
  return batch;
}

FirstStep FirstBatch::step(Engine& engine, const BatchView& batch,
                           const std::function<void(Sequence&)>& edit) const {
  const TensorTable& table = job_.network.tensors;
  const Recipe& recipe = job_.options.recipe;
  const auto parameters = engine_.upload(table.flatten(job_.first_tensors(job_.options.seed)));
  const auto gradients = engine_.upload(std::vector<float>(table.size()));
  const auto history = engine_.allocate<EpochRecord>(1);
  const PassOptions options{
      .purpose = Purpose::train,
      .kernels = job_.options.execution.kernels,
      .parameters = parameters.data(),
      .schedule = {state_.data(), history.data(), 1, 1, job_.batches->steps(Purpose::train)},
      .gradients = gradients.data(),
      .dropout = dropout_of(recipe),
      .precision = job_.options.execution.precision};
  const std::size_t words = Pass(engine, job_.network, batch, options, nullptr).scratch_bytes() / 4;
  const auto scratch = engine.upload(std::vector<Index>(words, -1));
  const Pass pass(engine, job_.network, batch, options,
                  reinterpret_cast<std::byte*>(scratch.data()));
  Sequence steps = pass.steps();
  if (edit) edit(steps);
  engine.enqueue(steps);
  const auto untouched = std::ranges::count(engine.download(scratch.data(), words), -1);
  return {table.unflatten(engine.download(gradients.data(), gradients.size())), pass.embeddings(),
          1 - static_cast<double>(untouched) / static_cast<double>(words)};
}

Tensors FirstBatch::gradients_with_fp32_products() const {
  const auto in_fp32 = [](Sequence& steps) {
    for (Step& each : steps) {
      if (auto* op = std::get_if<ProjectDense>(&each.op)) op->precision = Precision::fp32;
      if (auto* op = std::get_if<ProjectDenseBackward>(&each.op)) op->precision = Precision::fp32;
    }
  };
  return step(engine_, view_, in_fp32).gradients;
}

}  // namespace cugat::test
