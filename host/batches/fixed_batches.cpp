#include "host/batches/fixed_batches.h"

#include <algorithm>

#include "host/model/preprocess/matching.h"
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

/// A batch of all the rows of another batch's graph.
FixedBatch sharing(Engine& engine, const PreparedData& prepared, const FixedBatch& other,
                   Split split) {
  std::vector<Index> scored =
      rows_of(places_in(other.subgraph->nodes), 1, items_in(prepared.dataset, split));
  if (!prepared.node_order.empty()) std::ranges::sort(scored);
  return {engine, prepared, other.subgraph,
          std::vector<Index>(attention_heads(prepared.model).size() + 1, prepared.dataset.nodes()),
          std::move(scored)};
}

}  // namespace

FixedBatches::FixedBatches(Engine& engine, const PreparedData& prepared,
                           const TrainOptions& options, Split validating) {
  const Dataset& dataset = prepared.dataset;
  std::vector<Subgraph> parts;
  if (options.recipe.batch_size > 0 && !dataset.graph_ids.empty())
    parts = training_parts(dataset, options.recipe.batch_size);
  if (parts.size() > kMaxBatches) {
    fail("an epoch may have ", kMaxBatches, " batches, not ", parts.size(),
         "; put more graphs in each");
  }
  const bool one_batch = parts.size() <= 1;
  if (one_batch) {
    parts.clear();
    parts.push_back(whole(dataset, prepared.node_order));
  }

  const bool share =
      one_batch && (options.all_rows || (is_large(prepared) && dataset.graph_ids.empty()));
  const bool trim = !options.all_rows && !share;
  const auto batch_of = [&](Subgraph part, Split split, bool gradients) {
    std::vector<Index> rows = order_by_reach(part, dataset, split, prepared.model, trim);
    std::vector<Index> scored = in_order(rows.back());
    if (options.all_rows) rows.assign(rows.size(), part.edges.nodes);
    return FixedBatch(engine, prepared,
                      std::make_shared<DeviceGraph>(engine, prepared, std::move(part), gradients),
                      rows, std::move(scored));
  };
  for (Subgraph& part : parts) training.push_back(batch_of(std::move(part), Split::train, true));
  validation = share ? sharing(engine, prepared, training.front(), validating)
                     : batch_of(whole(dataset, prepared.node_order), validating, false);
}

}  // namespace cugat
