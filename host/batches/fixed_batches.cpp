#include "host/batches/fixed_batches.h"

#include <algorithm>

#include "host/model/lists.h"
#include "host/model/sizes.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"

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
    return FixedBatch(
        engine, prepared,
        std::make_shared<DeviceGraph>(engine, prepared, std::move(subgraph), gradients), rows,
        std::move(scored));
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
