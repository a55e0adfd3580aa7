#include "host/train/supply.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "host/model/judging.h"
#include "host/model/matching.h"
#include "host/model/sizes.h"
#include "host/train/recipe.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Each pair brings its own samples, and this many links give a ROC-AUC to three digits.
constexpr Index kMaxSampledValidationLinks = 1 << 16;

BatchOrder deal_of(std::size_t items, Index batch_size, bool shuffled) {
  const auto count = static_cast<Index>(items);
  return {nullptr, count, count, ceil_div(count, batch_size), shuffled};
}

/// Evenly spaced ones, in their order.
JudgedPairs thinned(const JudgedPairs& all, Index most_links) {
  const Index stride = ceil_div(all.links, most_links);
  JudgedPairs kept{{all.pairs.nodes}, ceil_div(all.links, stride)};
  const auto keep = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t pair = begin; pair < end; pair += stride) {
      kept.pairs.sources.push_back(all.pairs.sources[pair]);
      kept.pairs.targets.push_back(all.pairs.targets[pair]);
    }
  };
  keep(0, all.links);
  keep(all.links, std::ssize(all.pairs.sources));
  return kept;
}

/// Null while a feed is only being sized.
template <class T>
T* member_of(BatchRange* range, T BatchRange::* member) {
  return range != nullptr ? &(range->*member) : nullptr;
}

}  // namespace

Supply::Supply(Engine& engine, const Problem& problem, const TrainOptions& options, Split judged)
    : Supply(engine, problem, options, judged, problem.links.only(Split::train)) {}

Supply::Supply(Engine& engine, const Problem& problem, const TrainOptions& options, Split judged,
               const Links& trained)
    : level_(problem.dataset.level),
      recipe_(options.recipe),
      edges_(engine, problem, level_ == Level::links ? &trained : nullptr) {
  const Dataset& dataset = problem.dataset;
  const auto items_of = [&](Split split, bool shuffled) {
    const std::vector<Index> ids = items_in(dataset, split);
    const BatchOrder order = deal_of(ids.size(), batch_size_of(recipe_, level_), shuffled);
    return Items{order, engine.upload(ids),
                 Answers(engine, problem, problem.truth.select(ids), in_order(order.items))};
  };
  if (level_ == Level::graphs) store_graphs(engine, dataset);
  if (level_ == Level::links) {
    store_links(engine, problem, trained, judged);
  } else {
    training_ = items_of(Split::train, true);
    validation_ = items_of(judged, false);
  }
  if (!whole_) nodes_.emplace(engine, problem, options.execution.half_features);
}

void Supply::store_graphs(Engine& engine, const Dataset& dataset) {
  std::vector<Index> offsets = graph_offsets(dataset.graph_ids);
  graph_offsets_ = engine.upload(offsets);
  graph_nodes_ = RowLengths(offsets);
  const Buffer<Index>& rows = edges_.graph().rows.row_offsets;
  graph_edges_ = RowLengths(rows_of(engine.download(rows.data(), rows.size()), 1, offsets));
}

void Supply::store_links(Engine& engine, const Problem& problem, const Links& links, Split judged) {
  const Index nodes = problem.dataset.nodes();
  link_offsets_ = engine.upload(links.offsets);
  link_highs_ = engine.upload(links.highs);
  link_ways_ = engine.upload(links.ways);
  link_sources_ = engine.upload(links.sources);
  link_targets_ = engine.upload(links.targets);
  target_offsets_ = engine.upload(links.target_offsets);
  graph_of_ = engine.upload(links.graph_of);
  links_ = {.links = {nodes, link_offsets_.data(), link_highs_.data(), link_ways_.data()},
            .possible = {links.possible().source_count, link_sources_.data(), link_targets_.data(),
                         target_offsets_.data(), graph_of_.data()},
            .reverses = links.directed && !links.two_sided};

  const bool by_id = problem.model.draws_by_id;
  const LinkJudge judge(problem.given, problem.links, by_id);
  if (by_id) judge.require_unlinked_pairs();
  const JudgedPairs all = by_id ? judge.seen_or_unseen(judged) : judge.mixed(judged);
  if (all.links == 0) fail("nearly all pairs of nodes are linked, so there is no link to find");
  const auto [pairs, linked] = thinned(
      all, recipe_.fanout.empty() ? std::numeric_limits<Index>::max() : kMaxSampledValidationLinks);
  const Labels truth = labels_of_pairs(pairs.sources.size(), linked);
  validation_.ids = engine.upload(ends_of(pairs, 0, pairs.sources.size()));
  validation_.answers.emplace(engine, problem, truth, in_order(truth.nodes()));

  const Index size = std::min(batch_size_of(recipe_, level_), links.size());
  training_.order = deal_of(links.size(), size, true);
  validation_.order = deal_of(truth.nodes(), 2 * size, false);
  if (recipe_.fanout.empty()) {
    const auto hidden =
        static_cast<Index>(std::lround(double{recipe_.hidden_links} * links.size()));
    training_.order.taken = std::max(hidden, 1);
    training_.order.steps = validation_.order.steps = 1;
    whole_.emplace(engine, problem,
                   std::make_shared<Subgraph>(engine, problem,
                                              whole(problem.dataset, problem.node_order), true),
                   std::vector<Index>(attention_heads(problem.model).size() + 1, nodes),
                   std::vector<Index>());
    entry_rows_ = engine.entry_rows(edges_.graph().rows);
    row_of_node_ = engine.upload(places_in(problem.node_order));
  }
  checked_index(std::int64_t{4} * training_.order.capacity(), "ends of pairs in a step");
}

Index* Supply::deal_items(BatchBuilder& builder, const Items& items, const BatchOrder& order,
                          BatchView& batch) const {
  const Index capacity = order.capacity(), width = level_ == Level::links ? 2 : 1;
  PickItems op{order, width, items.ids.data(), builder.take(capacity, width)};
  if (order.shuffled) {
    batch.loss = items.answers->loss();
    Scored& scored = batch.loss.scored;
    op.outputs = scored.outputs;
    op.labels = scored.labels;
    op.targets = scored.targets;
    scored.nodes = capacity;
    scored.terms /= order.steps;
    if (scored.task == Task::classes) {
      scored.labels = op.chosen_labels = builder.take(capacity);
    } else {
      scored.targets = op.chosen_targets = builder.take<float>(capacity, scored.outputs);
    }
  }
  builder.add(op);
  batch.pairs = level_ == Level::links ? capacity : 0;
  return op.chosen;
}

Index* Supply::deal_links(BatchBuilder& builder, const BatchOrder& order, BatchView& batch) const {
  PickLinks op = links_;
  batch.pairs = 2 * order.capacity();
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

/// A graph's nodes are the entries of its row in a graph of graphs.
void Supply::add_graphs(BatchBuilder& builder, const Index* graphs, Extent count, bool training,
                        BatchView& batch) const {
  const SourceGraph members{.row_offsets = graph_offsets_.data()};
  const auto [nodes, rows] =
      builder.list_rows(members, graphs, count, graph_nodes_.most_entries(count.capacity), false);
  const GraphView view{rows.capacity, count.capacity, rows.capacity,
                       builder.plan_rows(nodes.offsets, nodes.entries, count, rows.capacity,
                                         graph_nodes_.longest())};
  batch.members = {{view, rows.end, count.end, rows.end}, nodes.offsets, nodes.targets};
  const auto [list, edges] = builder.list_rows(edges_.graph().source(), nodes.entries, rows,
                                               graph_edges_.most_entries(count.capacity), true);
  edges_.attach(builder, list, rows, edges, training, batch);
  nodes_->attach(builder, nodes.entries, rows, training, batch);
}

Feed Supply::feed(BatchBuilder& builder, Purpose purpose, const RunState* state,
                  BatchFor when) const {
  const bool training = purpose == Purpose::train, links = level_ == Level::links;
  BatchOrder order = part(purpose).order;
  order.state = state;
  order.when = when;
  order.range = builder.take<BatchRange>(1);
  Feed feed{whole_ ? BatchView(*whole_) : BatchView(),
            {order.capacity(), member_of(order.range, &BatchRange::count)},
            member_of(order.range, &BatchRange::first)};
  BatchView& batch = feed.batch;
  Index* ids = links && training ? deal_links(builder, order, batch)
                                 : deal_items(builder, part(purpose), order, batch);
  if (links) batch.pair_ends = ids;
  if (row_of_node_.size() > 0) builder.add(LookUp{2 * batch.pairs, row_of_node_.data(), ids, ids});
  const HiddenLinks hidden{training ? edges_.link_of_entry() : nullptr, order.items, order.range};
  const StoredRows& graph = edges_.graph();

  if (level_ == Level::graphs) {
    add_graphs(builder, ids, feed.scored, training, batch);
  } else if (!whole_) {
    const Sample sample = builder.sample(
        graph.source(), graph.lengths, ids, links ? Extent{2 * batch.pairs} : feed.scored,
        recipe_.fanout, member_of(order.range, &BatchRange::seed), hidden);
    edges_.attach(builder, sample, training, batch);
    nodes_->attach(builder, sample.nodes, sample.rows.back(), training, batch);
  } else if (training) {
    const auto [list, edges] = builder.list_visible(graph.source(), entry_rows_.data(), hidden);
    edges_.attach(builder, list, batch.input_rows, edges, true, batch);
  }
  return feed;
}

}  // namespace cugat
