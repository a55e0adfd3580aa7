#include "host/batches/tables/tree_sampler.h"

#include <algorithm>
#include <ranges>

#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

std::vector<Index> rows_of_trees(const TableLayout& layout, Index seeds) {
  checked_index(layout.tree_rows * seeds, "rows of a batch");
  std::vector<Index> rows;
  rows.reserve(layout.sets.size());
  for (const TableLayout::Set& set : layout.sets)
    rows.push_back(static_cast<Index>(set.per_seed) * seeds);
  return rows;
}

}  // namespace

TreeSampler::TreeSampler(Engine& engine, const StoredDatabase& stored, Index seeds)
    : stored_(stored),
      plan_(engine, stored.schema, stored.tensors, rows_of_trees(stored.tensors.layout, seeds)),
      item_times_(engine.upload(stored.database.item_times)) {
  std::vector<Index> nodes = stored.database.item_rows;
  for (Index& node : nodes) node += stored.first_node(stored.database.labelled);
  item_nodes_ = engine.upload(nodes);
}

ListTreeEdges TreeSampler::grow(BatchBuilder& builder, const Forest& forest) const {
  const Index sources = plan_.bundles.back().first_source;
  const Index targets = plan_.bundles.back().first_target;
  Index* marks = builder.take(sources);
  // The last block reads the first hop, and each block before it one more.
  for (Index first = 0; const TablePlan::Layer& layer : plan_.layers | std::views::reverse) {
    if (layer.target_slots > first)
      builder.add(PickLatest{stored_.rows(), forest, first, layer.target_slots - first, marks});
    first = layer.target_slots;
  }
  const ListTreeEdges edges{forest.slots,
                            sources,
                            targets,
                            marks,
                            builder.take(targets + std::int64_t{1}),
                            builder.take(sources + std::int64_t{1}),
                            builder.take(sources),
                            builder.take(sources)};
  builder.add(Scan{{sources}, marks});
  builder.add(edges);
  return edges;
}

TreeSampler::Trees TreeSampler::sample(BatchBuilder& builder, const Index* items,
                                       bool gradients) const {
  const Forest forest{plan_.slots(), builder.take(plan_.rows()),
                      item_times_.size() > 0 ? builder.take<double>(seeds()) : nullptr, seeds()};
  builder.add(PlantRoots{forest, items, item_nodes_.data(), item_times_.data()});
  Trees trees{.nodes = forest.nodes};
  trees.batch.layers.resize(plan_.layers.size());
  if (plan_.rows() > seeds()) {
    const ListTreeEdges& edges = trees.edges = grow(builder, forest);
    const Index longest = std::ranges::max(plan_.bundles, {}, &Bundle::fanout).fanout;
    for (std::size_t index = 0; index < plan_.layers.size(); ++index) {
      const Index sources = plan_.layers[index].source_slots;
      const Index targets = plan_.layers[index].target_slots;
      LiveGraph& layer = trees.batch.layers[index];
      layer.view = {
          sources, targets, sources,
          builder.plan_rows(edges.target_offsets, edges.edge_sources, {targets}, sources, longest)};
      layer.live_edges = advanced(edges.target_offsets, targets);
      if (!gradients) continue;
      layer.view.outgoing =
          builder.plan_rows(edges.source_offsets, edges.edge_targets, {sources}, sources, 1);
    }
  }
  stored_.attach(builder, plan_, forest, gradients, trees.batch);
  return trees;
}

}  // namespace cugat
