#include "host/batches/drawn_batches.h"

#include "host/batches/reach.h"
#include "host/model/lists.h"
#include "host/model/stages/stages.h"

namespace cugat {

BatchOrder DrawnBatches::order_of(std::size_t items, Index batch_size, bool shuffled) {
  const auto count = static_cast<Index>(items);
  return {nullptr, count, count, ceil_div(count, batch_size), shuffled};
}

DrawnBatches::Items DrawnBatches::labelled(Engine& engine, const PreparedData& prepared,
                                           const std::vector<Index>& ids, Index batch_size,
                                           bool shuffled) {
  const BatchOrder order = order_of(ids.size(), batch_size, shuffled);
  return {order, engine.upload(ids),
          DeviceLabels(engine, prepared, prepared.labels.select(ids), in_order(order.items))};
}

void DrawnBatches::store_labelled(Engine& engine, const PreparedData& prepared,
                                  const TrainOptions& options, Index batch_size, Split validating) {
  const Dataset& dataset = prepared.dataset;
  training_ = labelled(engine, prepared, items_in(dataset, Split::train), batch_size, true);
  validation_ = labelled(engine, prepared, items_in(dataset, validating), batch_size, false);
  nodes_.emplace(engine, prepared, options.execution.half_features);
}

BatchView DrawnBatches::batch(BatchBuilder& builder, const BatchRequest& request) const {
  BatchOrder order = items(request.purpose).order;
  order.state = request.state;
  order.when = request.when;
  order.range = builder.take<BatchRange>(1);
  // The range is null while the batch is only being sized.
  const auto in_range = [&](auto BatchRange::* member) {
    return order.range != nullptr ? &(order.range->*member) : nullptr;
  };
  const Picked picked{order,
                      {order.capacity(), in_range(&BatchRange::count)},
                      in_range(&BatchRange::seed),
                      request.purpose == Purpose::train};
  BatchView batch = fill(builder, picked);
  if (!picked.training) {
    batch.stored_logits = {.rows = picked.count,
                           .first = in_range(&BatchRange::first),
                           .output = request.validation_logits};
  }
  return batch;
}

EpochScoring DrawnBatches::scoring(Engine& /*engine*/, const Network& /*network*/,
                                   const PassOptions& validation, Arena& arena) const {
  Validate figures = validation_.labels->validation();
  Scored& scored = figures.scored;
  auto* logits = arena.take<float>(scored.nodes, scored.width);
  scored.logits = logits;
  return {logits, static_cast<std::size_t>(scored.nodes) * scored.width,
          validation_operations(figures, validation_.labels->negatives(), validation.schedule)};
}

Index* DrawnBatches::pick(BatchBuilder& builder, const Picked& picked, Index width,
                          BatchView& batch) const {
  const Items& all = picked.training ? training_ : validation_;
  const Index capacity = picked.count.capacity;
  PickItems op{picked.order, width, all.ids.data(), builder.take(capacity, width)};
  if (picked.training) {
    batch.loss = all.labels->loss();
    Scored& scored = batch.loss.scored;
    op.outputs = scored.outputs;
    op.labels = scored.labels;
    op.targets = scored.targets;
    scored.nodes = capacity;
    scored.terms /= picked.order.steps;
    if (scored.task == Task::classes) {
      scored.labels = op.chosen_labels = builder.take(capacity);
    } else {
      scored.targets = op.chosen_targets = builder.take<float>(capacity, scored.outputs);
    }
  }
  builder.add(op);
  return op.chosen;
}

void DrawnBatches::sample(BatchBuilder& builder, const Picked& picked, Index* seeds, Extent count,
                          std::span<const Index> fanout, const HiddenLinks& hidden,
                          BatchView& batch) const {
  const StoredRows& graph = edges_.graph();
  const Sample drawn =
      builder.sample(graph.source(), graph.lengths, seeds, count, fanout, picked.seed, hidden);
  edges_.attach(builder, drawn, picked.training, batch);
  nodes_->attach(builder, drawn.nodes, drawn.rows.back(), picked.training, batch);
}

SampledNodes::SampledNodes(Engine& engine, const PreparedData& prepared,
                           const TrainOptions& options, Index batch_size, Split validating)
    : DrawnBatches(engine, prepared), fanout_(options.recipe.fanout) {
  store_labelled(engine, prepared, options, batch_size, validating);
}

BatchView SampledNodes::fill(BatchBuilder& builder, const Picked& picked) const {
  BatchView batch;
  sample(builder, picked, pick(builder, picked, 1, batch), picked.count, fanout_, {}, batch);
  return batch;
}

WholeGraphs::WholeGraphs(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
                         Index batch_size, Split validating)
    : DrawnBatches(engine, prepared) {
  const std::vector<Index> offsets = graph_offsets(prepared.dataset.graph_ids);
  graph_offsets_ = engine.upload(offsets);
  graph_nodes_ = RowLengths(offsets);
  const Buffer<Index>& rows = edges_.graph().rows.row_offsets;
  graph_edges_ = RowLengths(rows_of(engine.download(rows.data(), rows.size()), 1, offsets));
  store_labelled(engine, prepared, options, batch_size, validating);
}

/// Lists the picked graphs' nodes, as rows of a CSR from graphs to nodes, and then their edges.
BatchView WholeGraphs::fill(BatchBuilder& builder, const Picked& picked) const {
  BatchView batch;
  const Index* graphs = pick(builder, picked, 1, batch);
  const Extent count = picked.count;
  const SourceGraph members{.row_offsets = graph_offsets_.data()};
  const auto [nodes, rows] =
      builder.list_rows(members, graphs, count, graph_nodes_.most_entries(count.capacity), false);
  const GraphView view{rows.capacity, count.capacity, rows.capacity,
                       builder.plan_rows(nodes.offsets, nodes.entries, count, rows.capacity,
                                         graph_nodes_.longest())};
  batch.members = {{view, rows.end, count.end, rows.end}, nodes.offsets, nodes.targets};

  const auto [list, edges] = builder.list_rows(edges_.graph().source(), nodes.entries, rows,
                                               graph_edges_.most_entries(count.capacity), true);
  edges_.attach(builder, list, rows, edges, picked.training, batch);
  nodes_->attach(builder, nodes.entries, rows, picked.training, batch);
  return batch;
}

}  // namespace cugat
