#include "host/batches/fixed_batch.h"
#include "host/batches/neighbourhood.h"
#include "host/infer/inference.h"
#include "host/model/pass.h"
#include "host/model/readout.h"
#include "host/model/sizes.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// A part ends with the graph that takes it past this.
constexpr Index kPartNodes = 1 << 17;

std::vector<Subgraph> parts_of_graphs(const Dataset& dataset) {
  const std::vector<Index>& graphs = dataset.graph_ids;
  std::vector<Subgraph> parts(1);
  std::vector<Index> part_of(dataset.items());
  for (Index node = 0; node < dataset.nodes(); ++node) {
    if (parts.back().edges.nodes >= kPartNodes && graphs[node] != graphs[node - 1])
      parts.emplace_back();
    part_of[graphs[node]] = static_cast<Index>(parts.size() - 1);
    parts.back().nodes.push_back(node);
    ++parts.back().edges.nodes;
  }
  const Coo& edges = dataset.edges;
  for (std::size_t edge = 0; edge < edges.targets.size(); ++edge) {
    Subgraph& part = parts[part_of[graphs[edges.targets[edge]]]];
    part.edges.sources.push_back(edges.sources[edge] - part.nodes.front());
    part.edges.targets.push_back(edges.targets[edge] - part.nodes.front());
  }
  return parts;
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

FixedBatch batch_of(const Inference& inference, Subgraph part) {
  const PreparedData& prepared = inference.prepared;
  const std::vector<Index> rows(attention_heads(prepared.model).size() + 1, part.edges.nodes);
  return {inference.engine,
          prepared,
          std::make_shared<DeviceGraph>(inference.engine, prepared, std::move(part), false),
          rows,
          {}};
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
  if (!pools(inference.prepared.model) || dataset.nodes() <= kPartNodes) {
    if (!kept) kept = batch_of(inference, whole(dataset));
    return infer_batch(inference, *kept, prediction);
  }
  for (Index done = 0; Subgraph & part : parts_of_graphs(dataset)) {
    done += part.edges.nodes;
    infer_batch(inference, batch_of(inference, std::move(part)), prediction);
    if (inference.options.on_progress) inference.options.on_progress(done, dataset.nodes());
  }
}

}  // namespace cugat
