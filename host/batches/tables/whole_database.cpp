#include "host/batches/tables/whole_database.h"

#include "host/batches/fixed_batches.h"
#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// An empty table gets one empty row, so that no operation has sources but no targets.
std::vector<Index> rows_of_sets(const StoredDatabase& stored) {
  std::vector<Index> rows;
  rows.reserve(stored.tensors.layout.sets.size());
  for (const TableLayout::Set& set : stored.tensors.layout.sets)
    rows.push_back(std::max(stored.database.tables[set.table].rows, 1));
  return rows;
}

Adjacency graph_of_slots(Engine& engine, const StoredDatabase& stored, const TablePlan& plan) {
  Csr all;
  for (const Bundle& bundle : std::span(plan.bundles).first(plan.bundles.size() - 1)) {
    const Csr own = stored.download(engine, bundle.direction);
    const auto first = static_cast<Index>(all.sources.size());
    for (const Index end : std::span(own.row_offsets).subspan(own.nodes() > 0 ? 1 : 0))
      append(all.row_offsets, first + end);
    for (const Index source : own.sources) append(all.sources, bundle.first_source + source);
  }
  return {plan.bundles.back().first_source, engine.upload(all.row_offsets),
          engine.upload(all.sources)};
}

}  // namespace

WholeDatabase::WholeDatabase(Engine& engine, const StoredDatabase& stored, bool gradients)
    : plan(engine, stored.schema, stored.tensors, rows_of_sets(stored)) {
  fill_inputs(engine, stored, gradients);
  batch.layers.resize(plan.layers.size());
  if (plan.bundles.size() == 1) return;
  slots = engine.make_topology(graph_of_slots(engine, stored, plan), gradients);
  for (std::size_t index = 0; index < plan.layers.size(); ++index) {
    const TablePlan::Layer& layer = plan.layers[index];
    layers_.push_back(engine.plan_prefix(slots, layer.target_slots, layer.source_slots));
    batch.layers[index] = {layers_.back().data().view};
  }
}

void WholeDatabase::show_labels(Engine& engine, const PreparedData& prepared) {
  batch.shows_labels = label_columns(prepared.model) > 0;
  if (!batch.shows_labels) return;
  known_labels_ =
      engine.upload(labels_as_inputs(prepared, places_in(prepared.dataset.database->item_rows)));
  batch.known_labels = known_labels_.data();
}

void WholeDatabase::fill_inputs(Engine& engine, const StoredDatabase& stored, bool gradients) {
  std::vector<Index> nodes;
  for (const TableLayout::Set& set : stored.tensors.layout.sets) {
    const Index rows = stored.database.tables[set.table].rows;
    for (Index row = 0; row < rows; ++row) append(nodes, stored.first_node(set.table) + row);
    if (rows == 0) append(nodes, stored.rows().nodes);
  }
  const Buffer<Index> on_device = engine.upload(nodes);
  inputs_ = run_once(engine, [&](BatchBuilder& builder) {
    stored.attach(builder, plan, {plan.slots(), on_device.data()}, gradients, batch);
  });
  if (engine.on_cpu()) batch = batch.fitted();
}

}  // namespace cugat
