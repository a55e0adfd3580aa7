#include "host/tasks/links/link_batches.h"

#include "host/model/lists.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Each pair brings its own samples, and this many links give a ROC-AUC to three digits.
constexpr Index kMaxSampledValidationLinks = 1 << 16;

}  // namespace

LinkBatches::LinkBatches(Engine& engine, const PreparedData& prepared, const TrainOptions& options,
                         const Links& trained, const LabelledPairs& validation, Index step_links)
    : DrawnBatches(
          engine, prepared,
          [table = trained.table()](Index one, Index other) { return table.find(one, other); }),
      fanout_(options.recipe.fanout),
      offsets_(engine.upload(trained.offsets)),
      highs_(engine.upload(trained.highs)),
      sources_(engine.upload(trained.sources)),
      targets_(engine.upload(trained.targets)),
      target_offsets_(engine.upload(trained.target_offsets)),
      graph_of_(engine.upload(trained.graph_of)),
      ways_(engine.upload(trained.ways)) {
  const Index nodes = prepared.dataset.nodes();
  picker_ = {.links = {nodes, offsets_.data(), highs_.data(), ways_.data()},
             .possible = {trained.possible().source_count, sources_.data(), targets_.data(),
                          target_offsets_.data(), graph_of_.data()},
             .reverses = trained.directed && !trained.two_sided};

  const auto [pairs, linked] =
      thinned(validation, fanout_.empty() ? validation.links : kMaxSampledValidationLinks);
  const Labels labels = labels_of_pairs(pairs.sources.size(), linked);
  validation_.ids = engine.upload(ends_of(pairs, 0, pairs.sources.size()));
  validation_.labels.emplace(engine, prepared, labels, in_order(labels.items()));
  validation_.order =
      order_of(labels.items(), fanout_.empty() ? labels.items() : 2 * step_links, false);
  training_.order = order_of(trained.size(), step_links, true);

  if (fanout_.empty()) {
    training_.order.taken = step_links;
    training_.order.steps = 1;
    whole_.emplace(engine, prepared, whole_graph(prepared.dataset, prepared.node_order), true);
    entry_rows_ = engine.entry_rows(edges_.graph().rows);
    row_of_node_ = engine.upload(places_in(prepared.node_order));
  } else {
    nodes_.emplace(engine, prepared, options.execution.half_features);
  }
  checked_index(std::int64_t{4} * training_.order.capacity(), "ends of pairs in a step");
}

Index* LinkBatches::pick_links(BatchBuilder& builder, const BatchOrder& order,
                               BatchView& batch) const {
  PickLinks op = picker_;
  op.order = order;
  op.ends = builder.take(batch.pairs, 2);
  op.labels = builder.take(batch.pairs);
  builder.add(op);
  batch.loss.scored = {.nodes = batch.pairs,
                       .outputs = 2,
                       .width = ScorePairs::kPitch,
                       .labels = op.labels,
                       .terms = 2.0 * order.taken / order.steps};
  return op.ends;
}

BatchView LinkBatches::fill(BatchBuilder& builder, const Picked& picked) const {
  BatchView batch = whole_ ? BatchView(*whole_) : BatchView();
  batch.pairs = (picked.training ? 2 : 1) * picked.count.capacity;
  Index* ends =
      picked.training ? pick_links(builder, picked.order, batch) : pick(builder, picked, 2, batch);
  batch.pair_ends = ends;
  if (row_of_node_.size() > 0)
    builder.add(LookUp{2 * batch.pairs, row_of_node_.data(), ends, ends});

  const HiddenLinks hidden{picked.training ? edges_.link_of_entry() : nullptr, picked.order.items,
                           picked.order.range};
  if (!whole_) {
    sample(builder, picked, ends, {2 * batch.pairs}, fanout_, hidden, batch);
  } else if (picked.training) {
    const auto [list, edges] =
        builder.list_visible(edges_.graph().source(), entry_rows_.data(), hidden);
    edges_.attach(builder, list, batch.input_rows, edges, true, batch);
  }
  return batch;
}

}  // namespace cugat
