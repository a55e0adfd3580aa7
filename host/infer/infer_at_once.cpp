#include "host/batches/fixed_batches.h"
#include "host/batches/neighbourhood.h"
#include "host/infer/inference.h"
#include "host/model/pass.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// A pass over many graphs ends with the graph that takes it past this many nodes.
constexpr Index kPassNodes = 1 << 17;

std::vector<Subgraph> subgraphs_of_passes(const Dataset& dataset) {
  const std::vector<Index>& graphs = dataset.graph_ids;
  std::vector<Index> pass_of(dataset.items());
  for (Index node = 0, first = 0, pass = 0; node < dataset.nodes(); ++node) {
    if (node - first >= kPassNodes && graphs[node] != graphs[node - 1]) ++pass, first = node;
    pass_of[graphs[node]] = pass;
  }
  return group_graphs(dataset, pass_of, pass_of[graphs.back()] + 1);
}

void add_attention(const Inference& inference, const Pass& pass, const Csr& graph,
                   Prediction& prediction) {
  const Model& model = inference.prepared.model;
  const std::vector<Index> heads = attention_heads(model);
  prediction.attention.resize(heads.size());
  for (std::size_t layer = 0; layer < heads.size(); ++layer) {
    const std::size_t count = graph.sources.size() * heads[layer];
    require_memory("holding the attention weights", static_cast<double>(count) * sizeof(float),
                   free_host_bytes());
    std::vector<float>& weights = prediction.attention[layer];
    if (!is_fixed(model.attention)) {
      extend(weights, inference.engine.download(pass.attention_weights(layer), count));
      continue;
    }
    for (const float weight : fixed_weights(graph, model.attention))
      weights.insert(weights.end(), heads[layer], weight);
  }

  Csr& all = prediction.graph;
  const Index nodes = all.nodes(), edges = all.row_offsets.back();
  checked_index(edges + std::ssize(graph.sources), "edges");
  for (const Index source : graph.sources) all.sources.push_back(nodes + source);
  for (const Index end : std::span(graph.row_offsets).subspan(1))
    all.row_offsets.push_back(edges + end);
}

void infer_batch(const Inference& inference, const FixedBatch& batch, Prediction& prediction) {
  const auto& [engine, prepared, network, options, pass_options, slice_size] = inference;
  const std::size_t bytes = Pass(engine, network, batch, pass_options, nullptr).scratch_bytes();
  require_memory("the prediction", static_cast<double>(bytes), engine.free_bytes());
  const Buffer<std::byte> scratch = engine.allocate<std::byte>(bytes);
  const Pass pass(engine, network, batch, pass_options, scratch.data());
  engine.annotate("predict", [&] { pass.enqueue(); });

  extend(prediction.logits, pass.logits());
  if (options.embeddings) extend(prediction.embeddings, pass.embeddings());
  if (const float* weights = pass.pooling_weights())
    extend(prediction.pooling_weights, engine.download(weights, batch.input_rows.capacity));
  if (options.attention)
    add_attention(inference, pass, download(engine, batch.subgraph->topology->incoming),
                  prediction);
}

}  // namespace

void infer_at_once(const Inference& inference, std::optional<FixedBatch>& kept,
                   Prediction& prediction) {
  const Dataset& dataset = inference.prepared.dataset;
  if (!pools(inference.prepared.model) || dataset.nodes() <= kPassNodes) {
    if (!kept) kept.emplace(inference.engine, inference.prepared, whole_graph(dataset), false);
    return infer_batch(inference, *kept, prediction);
  }
  for (Index done = 0; Subgraph & subgraph : subgraphs_of_passes(dataset)) {
    done += subgraph.edges.nodes;
    infer_batch(inference, {inference.engine, inference.prepared, std::move(subgraph), false},
                prediction);
    if (inference.options.on_progress) inference.options.on_progress(done, dataset.nodes());
  }
}

}  // namespace cugat
