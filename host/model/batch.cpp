#include "host/model/batch.h"

#include "host/model/features.h"
#include "host/model/matching.h"
#include "host/model/neighbourhood.h"
#include "host/model/parameters.h"
#include "kernels/base/limits.h"

namespace cugat {

Subgraph::Subgraph(Engine& engine, const Problem& problem, Part part, bool gradients) {
  Engine& backend = engine;
  const Model& model = problem.model;
  Adjacency edges = build_neighbourhood(engine, part, problem.dataset, model.preprocessing);
  part.edges = {};
  if (model.attention != Attention::learned) {
    edge_weights = backend.upload(fixed_weights(download(backend, edges), model.attention));
  }
  topology = backend.make_topology(std::move(edges), gradients);
  nodes = std::move(part.nodes);

  const Index columns = padded(problem.inputs.columns);
  if (!problem.inputs.sparse()) {
    const double bytes = static_cast<double>(nodes.size()) * columns * sizeof(float);
    require_memory("the features", bytes * (backend.on_cpu() ? 2 : 1), backend.free_bytes());
    require_memory("the features", bytes, free_host_bytes());
  }
  const Features rows = select_rows(problem.inputs, nodes, columns);
  inputs = backend.upload(rows.values);
  if (!rows.sparse()) return;
  input_pattern = backend.make_topology(
      {columns, backend.upload(rows.row_offsets), backend.upload(rows.column_indices)}, gradients);
}

Batch::Batch(Engine& engine, const Problem& problem, std::shared_ptr<const Subgraph> on,
             const std::vector<Index>& rows, std::vector<Index> scored_rows)
    : subgraph(std::move(on)),
      scored(std::move(scored_rows)),
      truth(problem.truth.select(rows_of(subgraph->nodes, 1, scored))) {
  Engine& backend = engine;
  for (std::size_t layer = 0; layer + 1 < rows.size(); ++layer) {
    const bool as_before = layer > 0 && rows[layer - 1] == rows[layer + 1];
    layers.push_back(as_before
                         ? layers.back()
                         : backend.plan_prefix(subgraph->topology, rows[layer + 1], rows[layer]));
  }
  if (const auto& pattern = subgraph->input_pattern) {
    sparse_inputs = backend.plan_prefix(pattern, rows.front(), pattern->incoming.columns);
  }
  if (scored != in_order(static_cast<Index>(scored.size()))) scored_ = backend.upload(scored);
  labels_ = backend.upload(truth.labels);
  targets_ = backend.upload(truth.targets);
}

Loss Batch::loss() const {
  return {.task = truth.task,
          .nodes = static_cast<Index>(scored.size()),
          .outputs = truth.outputs,
          .rows = scored_.data(),
          .labels = labels_.data(),
          .targets = targets_.data(),
          .target_variance = truth.target_variance()};
}

}  // namespace cugat
