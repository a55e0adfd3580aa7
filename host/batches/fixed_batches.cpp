#include "host/batches/fixed_batches.h"

#include <algorithm>
#include "host/batches/neighbourhood.h"
#include "host/model/lists.h"
#include "host/model/preprocess/features.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "host/model/tensors.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Past this many edges or inputs, validation uses the training's copy of the graph. It then skips
/// no rows, but in a graph of that size it reaches nearly all.
constexpr std::size_t kMaxCopied = 1 << 22;
/// Each batch takes a share of the dropout sites and of the epoch's CUDA graph.
constexpr std::size_t kMaxBatches = 100'000;

bool is_large(const PreparedData& prepared) {
  const std::size_t edges = prepared.dataset.edges.sources.size();
  return edges > kMaxCopied || edges * edge_input_count(prepared.model) > 4 * kMaxCopied ||
         prepared.inputs.values.size() > 4 * kMaxCopied || prepared.model.preprocessing.hops > 1;
}

}  // namespace

std::vector<float> labels_as_inputs(const PreparedData& prepared, const std::vector<Index>& nodes) {
  const std::size_t columns = padded(label_columns(prepared.model));
  require_memory("holding the labels as inputs",
                 static_cast<double>(nodes.size() * columns) * sizeof(float), free_host_bytes());
  std::vector<float> known(nodes.size() * columns);
  const std::vector<Split>& split = prepared.dataset.split;
  const std::vector<bool>& shown = prepared.shown_labels;
  for (std::size_t row = 0; row < nodes.size() && !split.empty(); ++row) {
    if (shown.empty() ? split[nodes[row]] != Split::train : !shown[nodes[row]]) continue;
    const Labels labels = prepared.labels.select({&nodes[row], 1});
    float* cells = &known[row * columns];
    if (labels.task == Task::classes) cells[labels.classes.front()] = 1;
    const std::vector<float> targets = prepared.scale.apply(labels);
    for (std::size_t output = 0; output < targets.size(); ++output) {
      if (std::isnan(targets[output])) continue;
      cells[output] = targets[output];
      cells[targets.size() + output] = 1;
    }
  }
  return known;
}

DeviceGraph::DeviceGraph(Engine& engine, const PreparedData& prepared, Subgraph subgraph,
                         bool gradients) {
  const Model& model = prepared.model;
  Adjacency edges =
      build_neighbourhood(engine, subgraph.edges, subgraph.nodes, prepared.dataset, model);
  subgraph.edges = {};
  if (is_fixed(model.attention)) {
    edge_weights = engine.upload(fixed_weights(download(engine, edges), model.attention));
  }
  if (const Index count = edge_input_count(model); count > 0) {
    const double bytes = static_cast<double>(edges.entries()) * count * sizeof(float);
    require_memory("holding the edge features", bytes * (engine.on_cpu() ? 2 : 1),
                   engine.free_bytes());
    edge_inputs = engine.upload(prepared.edges.along(download(engine, edges), subgraph.nodes));
  }
  topology = engine.make_topology(std::move(edges), gradients);
  nodes = std::move(subgraph.nodes);
  if (label_columns(model) > 0) known_labels = engine.upload(labels_as_inputs(prepared, nodes));

  const Index columns = padded(prepared.inputs.columns);
  if (!prepared.inputs.sparse()) {
    const double bytes = static_cast<double>(nodes.size()) * columns * sizeof(float);
    require_memory("holding the features", bytes * (engine.on_cpu() ? 2 : 1), engine.free_bytes());
    require_memory("holding the features", bytes, free_host_bytes());
  }
  const Features rows = select_rows(prepared.inputs, nodes, columns);
  inputs = engine.upload(rows.values);
  if (!rows.sparse()) return;
  input_pattern = engine.make_topology(
      {columns, engine.upload(rows.row_offsets), engine.upload(rows.column_indices)}, gradients);
  if (!gradients) return;
  const Buffer<Index>& entries = input_pattern->outgoing->edge_ids;
  transposed_inputs =
      engine.upload(rows_of(rows.values, 1, engine.download(entries.data(), entries.size())));
}

FixedBatch::FixedBatch(Engine& engine, const PreparedData& prepared,
                       std::shared_ptr<const DeviceGraph> on, std::vector<Index> rows,
                       std::vector<Index> scored_rows)
    : subgraph(std::move(on)),
      scored(std::move(scored_rows)),
      labels(prepared.labels.select(rows_of(subgraph->nodes, 1, scored))),
      device_labels(engine, prepared, labels, scored) {
  if (rows.empty())
    rows.assign(attention_heads(prepared.model).size() + 1, subgraph->topology->incoming.rows());
  input_rows = {rows.front()};
  inputs = subgraph->inputs.data();
  transposed_inputs = subgraph->transposed_inputs.data();
  known_labels = subgraph->known_labels.data();
  shows_labels = known_labels != nullptr;
  edge_inputs = subgraph->edge_inputs.data();
  edge_weights = subgraph->edge_weights.data();
  loss = device_labels.loss();
  validation = device_labels.validation();
  negatives = device_labels.negatives();

  for (std::size_t layer = 0; layer + 1 < rows.size(); ++layer) {
    const bool as_before = layer > 0 && rows[layer - 1] == rows[layer + 1];
    layers.push_back(
        as_before ? layers.back()
                  : keep(engine.plan_prefix(subgraph->topology, rows[layer + 1], rows[layer])));
  }
  if (const auto& pattern = subgraph->input_pattern) {
    sparse_inputs = keep(engine.plan_prefix(pattern, rows.front(), pattern->incoming.columns));
  }
  if (!pools(prepared.model)) return;
  const std::vector<Index> offsets =
      graph_offsets(rows_of(prepared.dataset.graph_ids, 1, subgraph->nodes));
  const auto graphs = engine.make_topology(
      {rows.back(), engine.upload(offsets), engine.upload(in_order(rows.back()))}, false);
  members.graph = keep(engine.plan_prefix(graphs, graphs->incoming.rows(), rows.back()));
}

void FixedBatch::show_labels(Engine& engine, const PreparedData& prepared) {
  other_labels_ = engine.upload(labels_as_inputs(prepared, subgraph->nodes));
  known_labels = other_labels_.data();
}

FixedBatches::FixedBatches(Engine& engine, const PreparedData& prepared,
                           const TrainOptions& options, Split validating) {
  const Dataset& dataset = prepared.dataset;
  std::vector<Subgraph> subgraphs;
  if (options.recipe.batch_size > 0 && !dataset.graph_ids.empty())
    subgraphs = training_subgraphs(dataset, options.recipe.batch_size);
  if (subgraphs.size() > kMaxBatches) {
    fail("an epoch may have ", kMaxBatches, " batches, not ", subgraphs.size(),
         "; put more graphs in each");
  }
  const bool one_batch = subgraphs.size() <= 1;
  if (one_batch) {
    subgraphs.clear();
    subgraphs.push_back(whole_graph(dataset, prepared.node_order));
  }

  const bool share =
      one_batch && (options.all_rows || (is_large(prepared) && dataset.graph_ids.empty()));
  const bool trim = !options.all_rows && !share;
  const auto batch_of = [&](Subgraph subgraph, Split split, bool gradients) {
    std::vector<Index> rows = order_by_reach(subgraph, dataset, split, prepared.model, trim);
    std::vector<Index> scored = in_order(rows.back());
    if (options.all_rows) rows.clear();
    const auto graph =
        std::make_shared<DeviceGraph>(engine, prepared, std::move(subgraph), gradients);
    return FixedBatch(engine, prepared, graph, rows, std::move(scored));
  };
  for (Subgraph& subgraph : subgraphs)
    training.push_back(batch_of(std::move(subgraph), Split::train, true));
  if (!share) {
    validation = batch_of(whole_graph(dataset, prepared.node_order), validating, false);
    return;
  }
  const std::shared_ptr<const DeviceGraph>& shared = training.front().subgraph;
  std::vector<Index> scored = rows_of(places_in(shared->nodes), 1, items_in(dataset, validating));
  if (!prepared.node_order.empty()) std::ranges::sort(scored);
  validation = FixedBatch(engine, prepared, shared, {}, std::move(scored));
}

}  // namespace cugat
