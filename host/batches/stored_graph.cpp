#include "host/batches/stored_graph.h"

#include <algorithm>

#include "host/batches/fixed_batches.h"
#include "host/batches/neighbourhood.h"
#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "host/model/tensors.h"

namespace cugat {
namespace {

std::span<const Index> span_of(const Buffer<Index>& buffer) {
  return {buffer.data(), buffer.size()};
}

Buffer<Index> moved_to(Engine& engine, Buffer<Index> host) {
  if (engine.on_cpu()) return host;
  Buffer<Index> device = engine.allocate<Index>(host.size());
  engine.copy_to_device(device.data(), host.data(), host.size() * sizeof(Index));
  return device;
}

std::vector<Index> links_of_entries(const Adjacency& graph, std::span<const Index> nodes,
                                    const LinkOf& link_of) {
  std::vector<Index> found(graph.entries());
  const Index* offsets = graph.row_offsets.data();
  for (Index row = 0; row < graph.rows(); ++row) {
    for (Index entry = offsets[row]; entry < offsets[row + 1]; ++entry)
      found[entry] = link_of(nodes[row], nodes[graph.neighbours.data()[entry]]);
  }
  return found;
}

}  // namespace

StoredRows::StoredRows(Engine& engine, Adjacency host)
    : lengths(span_of(host.row_offsets)), column_lengths(host.columns) {
  for (const Index column : span_of(host.neighbours))
    longest_column = std::max(longest_column, ++column_lengths[column]);
  rows = {host.columns, moved_to(engine, std::move(host.row_offsets)),
          moved_to(engine, std::move(host.neighbours))};
}

// The host sorts the edges, since a device that barely holds them has no room for a sort.
StoredEdges::StoredEdges(Engine& engine, const PreparedData& prepared, const LinkOf& link_of)
    : layers_(attention_heads(prepared.model).size()) {
  const Model& model = prepared.model;
  const std::unique_ptr<Engine> host = cpu_engine({.threads = prepared.threads});
  const bool renumbered = !prepared.node_order.empty();
  const auto [nodes, moved] = renumbered ? whole_graph(prepared.dataset, prepared.node_order)
                                         : Subgraph{in_order(prepared.dataset.nodes())};
  Adjacency graph = build_neighbourhood(*host, renumbered ? moved : prepared.dataset.edges, nodes,
                                        prepared.dataset, model,
                                        /*transposed=*/false);
  if (link_of) link_of_entry_ = engine.upload(links_of_entries(graph, nodes, link_of));
  const Index inputs = edge_input_count(model);
  const Csr copy = inputs > 0 || is_fixed(model.attention) ? download(*host, graph) : Csr();
  graph_ = {engine, std::move(graph)};
  graph_.loops = model.preprocessing.self_loops || model.preprocessing.hops > 1;
  if (is_fixed(model.attention))
    graph_.weights = engine.upload(fixed_weights(copy, model.attention));
  if (inputs > 0) inputs_ = {engine, prepared.edges.along(copy, nodes), inputs};
}

void StoredEdges::attach_values(BatchBuilder& builder, const EdgeList& list, Extent edges,
                                BatchView& batch) const {
  batch.edge_weights = list.weights;
  if (const RowStore& store = inputs_.store(); store.columns > 0)
    batch.edge_inputs = builder.gather({&store, 1}, list.entries, edges, store.columns);
}

void StoredEdges::attach(BatchBuilder& builder, const Sample& sample, bool gradients,
                         BatchView& batch) const {
  for (std::size_t hop = sample.edges.size(); hop-- > 0;) {
    std::optional<Index> longest = longest_outgoing(gradients);
    if (longest) longest = std::min(*longest, sample.rows[hop].capacity);
    batch.layers.push_back(builder.plan(sample.list, sample.rows[hop], sample.rows[hop + 1],
                                        sample.edges[hop], sample.longest[hop], longest));
  }
  if (!sample.edges.empty()) attach_values(builder, sample.list, sample.edges.back(), batch);
}

void StoredEdges::attach(BatchBuilder& builder, const EdgeList& list, Extent rows, Extent edges,
                         bool gradients, BatchView& batch) const {
  batch.layers.assign(layers_, builder.plan(list, rows, rows, edges, graph_.lengths.longest(),
                                            longest_outgoing(gradients)));
  attach_values(builder, list, edges, batch);
}

StoredNodes::StoredNodes(Engine& engine, const PreparedData& prepared, bool half)
    : columns_(padded(input_count(prepared.model))) {
  const Features& inputs = prepared.inputs;
  if (prepared.scales_in_gather) {
    const Preprocessing& measured = prepared.model.preprocessing;
    StoredMatrix::Scale scale{measured.mean, measured.deviation};
    for (float& factor : scale.factor) factor = 1 / factor;
    unscaled_ = {engine, prepared.dataset.features.cells(), scale, half};
  }
  if (inputs.sparse()) {
    const std::unique_ptr<Engine> host = cpu_engine({});
    sparse_.emplace(engine, Adjacency{columns_, host->upload(inputs.row_offsets),
                                      host->upload(inputs.column_indices)});
    sparse_->weights = engine.upload(inputs.values);
  } else if (inputs.columns > 0) {
    dense_ = {engine, inputs.values, inputs.columns, half};
  }
  if (const Index columns = label_columns(prepared.model); columns > 0)
    labels_ = {engine, labels_as_inputs(prepared, in_order(prepared.dataset.nodes())),
               padded(columns)};
}

void StoredNodes::attach(BatchBuilder& builder, const Index* nodes, Extent rows, bool gradients,
                         BatchView& batch) const {
  batch.input_rows = rows;
  if (sparse_) {
    const auto [list, entries] = builder.list_rows(
        sparse_->source(), nodes, rows, sparse_->lengths.most_entries(rows.capacity), false);
    const Index longest_column = std::min(sparse_->longest_column, rows.capacity);
    batch.sparse_inputs = builder.plan(list, rows, {columns_}, entries, sparse_->lengths.longest(),
                                       gradients ? std::optional(longest_column) : std::nullopt);
    batch.inputs = list.weights;
  } else {
    std::vector<RowStore> stores{unscaled_.store(), dense_.store()};
    std::erase_if(stores, [](const RowStore& store) { return store.columns == 0; });
    batch.inputs = builder.gather(stores, nodes, rows, columns_);
  }
  const RowStore& labels = labels_.store();
  batch.shows_labels = labels.columns > 0;
  if (batch.shows_labels)
    batch.known_labels = builder.gather({&labels, 1}, nodes, rows, labels.columns);
}

}  // namespace cugat
