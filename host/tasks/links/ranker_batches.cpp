#include "host/tasks/links/ranker_batches.h"

#include <algorithm>
#include <cmath>

#include "host/config/presets.h"
#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/model/stages/stages.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// One link in so many is reserved, if the scorer reads the vectors.
constexpr Index kReservedGroup = 5;
constexpr Index kMaxQueries = 128, kOthersForQuery = 4;
/// Not a power of two: a CPU reads the tile by columns too, which would then share cache sets.
constexpr Index kMaxNegatives = 1088;
/// What a step's walks may hold, and the multiply-adds that they may cost a sampled step, unless
/// kLeastQueries need more.
constexpr std::int64_t kStepWalkFloats = 1 << 26, kSampledWalkWork = 1 << 27;
constexpr Index kLeastQueries = 16;
/// Each pair may need walks of its own. So many links give a ROC-AUC to within about 0.005.
constexpr Index kMaxValidationLinks = 1024;

Index group_size(const Model& model) {
  return model.readout.decoder == Decoder::both ? kReservedGroup : 1;
}

/// The scorer's queries in a step that predicts `step_links` of the `links`.
Index queries_of_step(const Readout& readout, const LinkGraph& graph, std::int64_t links,
                      std::int64_t step_links, bool sampled) {
  std::int64_t most = 2 * step_links;
  if (const Walks walks{.steps = readout.walk_steps, .two_sided = readout.two_sided};
      walks.steps > 0) {
    most = std::min(most, kStepWalkFloats / (std::int64_t{walks.matrices()} * graph.places()));
    if (sampled)
      most = std::min(most, kSampledWalkWork / (walks.steps * links * (walks.two_sided ? 1 : 2)));
  }
  return static_cast<Index>(
      std::clamp<std::int64_t>(most / kLeastQueries * kLeastQueries, kLeastQueries, kMaxQueries));
}

LinkOf group_of(const Links& trained, const std::vector<Index>& order, Index group) {
  return [table = trained.table(), positions = places_in(order), group](Index one, Index other) {
    const Index link = table.find(one, other);
    return link < 0 ? -1 : positions[link] / group;
  };
}

}  // namespace

RankerBatches::RankerBatches(Engine& engine, const PreparedData& prepared,
                             const TrainOptions& options, const Links& trained,
                             const Validation& validation, const std::vector<Index>& order)
    : DrawnBatches(engine, prepared, group_of(trained, order, group_size(prepared.model))),
      model_(prepared.model),
      fanout_(options.recipe.fanout),
      graph_(engine, trained, order, model_.readout.timed) {
  checked_index(StepEnds::kKinds * (graph_.places() + std::int64_t{1}), "counts of nodes' links");
  std::vector<Index> seeds = graph_.node_at;
  if (fanout_.empty()) {
    whole_.emplace(engine, prepared, whole_graph(prepared.dataset, prepared.node_order), true);
    entry_rows_ = engine.entry_rows(edges_.graph().rows);
    if (!prepared.node_order.empty()) seeds = rows_of(places_in(prepared.node_order), 1, seeds);
  } else {
    nodes_.emplace(engine, prepared, options.execution.half_features);
  }
  seeds_ = engine.upload(seeds);
  store_links(engine, trained, order);
  size_steps(options.recipe, trained);

  validation_.ids = engine.upload(seeds);
  validation_.order =
      order_of(seeds.size(), whole_ ? graph_.places() : picker_.nodes.size(), false);
  stored_rows_ = engine.upload(whole_ ? seeds : in_order(graph_.places()));
  store_validation(engine, prepared, validation);
}

void RankerBatches::store_links(Engine& engine, const Links& trained,
                                const std::vector<Index>& order) {
  const Index group = group_size(model_);
  const std::vector<Index> positions = places_in(order);
  std::vector<Index> ends(std::size_t{2} * trained.size());
  std::vector<std::uint8_t> both_ways(trained.size());
  trained.for_each([&](Index low, Index high, Index link) {
    const std::size_t position = positions[link], turned = trained.ways[link] == kHighToLow ? 1 : 0;
    ends[2 * position + turned] = graph_.place_of[low];
    ends[2 * position + 1 - turned] = graph_.place_of[high];
    both_ways[position] = trained.ways[link] == kBothWays ? 1 : 0;
  });
  std::vector<Index> groups = rows_of(positions, 1, graph_.links_of_entries(trained));
  std::vector<std::uint8_t> roles(groups.size());
  for (std::size_t entry = 0; entry < groups.size(); ++entry) {
    const std::size_t position = groups[entry];
    const int ways = both_ways[position] != 0                             ? kOutward | kInward
                     : graph_.neighbours[entry] == ends[2 * position + 1] ? kOutward
                                                                          : kInward;
    roles[entry] = static_cast<std::uint8_t>(ways | (position % group == 0 ? kReserved : 0));
    groups[entry] /= group;
  }
  ends_ = engine.upload(ends);
  both_ways_ = engine.upload(both_ways);
  group_of_entry_ = engine.upload(groups);
  roles_ = engine.upload(roles);

  const auto [first_target, end] = graph_.targets;
  pool_ = engine.upload(in_order(end));
  target_offsets_ = engine.upload(trained.target_offsets);
  graph_at_ = engine.upload(graph_.graph_at);
  picker_ = {.links = trained.size(),
             .group = group,
             .ends = ends_.data(),
             .both_ways = both_ways_.data(),
             .possible = {graph_.sources.end, pool_.data(), pool_.data() + first_target,
                          target_offsets_.data(), graph_at_.data()},
             .targets = end - first_target,
             .all_places = graph_.places(),
             .rows = seeds_.data()};
  double pairs = 0;
  for (Index source = 0; source < graph_.sources.end; ++source)
    pairs += graph_.candidates(source).end - graph_.candidates(source).begin;
  possible_pairs_ = static_cast<float>(pairs);
}

void RankerBatches::size_steps(const Recipe& recipe, const Links& trained) {
  const Index group = picker_.group, groups = ceil_div(trained.size(), group);
  const auto hidden = static_cast<Index>(std::lround(double{recipe.hidden_links} * groups));
  const Index asked =
      fanout_.empty() ? hidden : ceil_div(batch_size_of(recipe, Level::links), group);
  BatchOrder& order = training_.order = order_of(groups, std::clamp(asked, 1, groups), true);
  // Rounding must not add a step to the epoch.
  if (fanout_.empty())
    order.steps =
        static_cast<Index>(std::clamp<double>(std::round(1.0 / recipe.hidden_links), 1, groups));
  if (model_.readout.timed) order.window = std::clamp(hidden, order.capacity(), groups);

  const Index queries = queries_of_step(model_.readout, graph_, trained.size(),
                                        std::int64_t{order.capacity()} * group, !fanout_.empty());
  picker_.nodes = {checked_index(std::int64_t{order.capacity()} * group, "links in a step"),
                   queries,
                   std::max(queries, std::min(kOthersForQuery * queries, padded(picker_.targets))),
                   std::min(kMaxNegatives, picker_.targets)};
  checked_index(std::int64_t{4} * picker_.nodes.links, "ends of links in a step");
}

void RankerBatches::store_validation(Engine& engine, const PreparedData& prepared,
                                     const Validation& validation) {
  const auto [pairs, links] = thinned(validation.pairs, kMaxValidationLinks);
  const EvaluationLists& lists = validation.lists;
  queries_.emplace(engine, graph_, model_,
                   Questions{lists.nodes, &lists.barred, kJudgedRanks, /*seen_only=*/true, pairs});
  // The score is the first of a pair's two logits, so here a link has class 0.
  Labels labels{Task::classes, 2};
  for (const Index pair : queries_->pair_order) labels.classes.push_back(pair < links ? 0 : 1);
  validation_.labels.emplace(engine, prepared, labels, in_order(labels.items()));

  const std::vector<Index>& offsets = lists.held_out.offsets;
  std::vector<Index> held_out = rows_of(graph_.place_of, 1, lists.held_out.nodes);
  for (std::size_t set = 0; set < lists.nodes.size(); ++set)
    std::sort(held_out.begin() + offsets[set], held_out.begin() + offsets[set + 1]);
  held_out_offsets_ = engine.upload(offsets);
  held_out_ = engine.upload(held_out);
}

RankingBatch RankerBatches::plan_ranking(BatchBuilder& builder, const PickRankingStep& pick) const {
  const StepNodes& nodes = pick.nodes;
  const Index ends = nodes.first_query(), keys = pick.empty_key() + 1;
  const GroupEntries counted{{ends},
                             {keys},
                             pick.keys,
                             pick.keys,
                             builder.take(keys + 1),
                             builder.take(ends),
                             builder.take(ends)};
  builder.add(counted);
  LinkRows rows = graph_.rows();
  rows.hidden = {group_of_entry_.data(), pick.order.items, pick.order.range, pick.order.window};
  rows.group = pick.group;
  const Index steps = model_.readout.walk_steps, sources = graph_.sources.end;
  const LinkGraph::Measured measured = graph_.measure(builder, rows, {counted.offsets}, steps > 0);
  const Walks walks = graph_.take_walks(builder, nodes.queries, steps);
  graph_.walk(builder, measured, advanced(pick.places, nodes.first_query()), false, walks);

  const RankingStep step{nodes, pick.places,       pick.seeds, pick.keys,   {counted.offsets},
                         rows,  measured.measures, sources,    pick.targets};
  const bool by_source = whole_ && sources < nodes.links;
  return {{step, by_source, by_source ? seeds_.data() : pick.seeds},
          {step, roles_.data(), graph_at_.data(), possible_pairs_},
          walks};
}

BatchView RankerBatches::fill(BatchBuilder& builder, const Picked& picked) const {
  BatchView batch = whole_ ? BatchView(*whole_) : BatchView();
  if (!picked.training) {
    Index* seeds = pick(builder, picked, 1, batch);
    if (!whole_) sample(builder, picked, seeds, picked.count, fanout_, {}, batch);
    return batch;
  }
  PickRankingStep op = picker_;
  op.order = picked.order;
  op.places = builder.take(op.nodes.size());
  op.seeds = builder.take(op.nodes.size());
  op.keys = builder.take(op.nodes.first_query());
  builder.add(op);
  batch.ranking = plan_ranking(builder, op);

  HiddenLinks hidden = batch.ranking->scorer.step.graph.hidden;
  hidden.link_of_entry = edges_.link_of_entry();
  if (whole_) {
    const auto [list, edges] =
        builder.list_visible(edges_.graph().source(), entry_rows_.data(), hidden);
    edges_.attach(builder, list, batch.input_rows, edges, true, batch);
  } else {
    sample(builder, picked, op.seeds, {op.nodes.size()}, fanout_, hidden, batch);
  }
  return batch;
}

EpochScoring RankerBatches::scoring(Engine& engine, const Network& network,
                                    const PassOptions& validation, Arena& arena) const {
  const Queries& queries = *queries_;
  const std::size_t floats = static_cast<std::size_t>(graph_.places()) *
                             (model_.readout.two_vectors ? 2 : 1) * padded(model_.blocks->outputs);
  auto* vectors = arena.take<float>(static_cast<std::int64_t>(floats));
  const auto plan = [&](BatchBuilder& builder) {
    const Ranker ranker(engine, builder, graph_, model_, queries,
                        {network, validation.parameters, vectors, stored_rows_.data()});
    const std::int64_t block_ranks = std::int64_t{queries.block} * queries.top;
    Index* lists = builder.take(queries.listed_blocks(), block_ranks);
    auto* list_scores = builder.take<float>(block_ranks);
    auto* logits = builder.take<float>(queries.first_pair.back(), kWidthMultiple);
    for (Index block = 0; block < queries.blocks(); ++block) {
      ranker.add_block(
          builder, block,
          {advanced(lists, std::min(block, queries.listed_blocks()) * block_ranks), list_scores,
           advanced(logits, std::int64_t{queries.first_pair[block]} * kWidthMultiple)});
    }
    builder.add(JudgeLists{queries.listed,
                           queries.block,
                           queries.top,
                           lists,
                           {held_out_offsets_.data(), held_out_.data()},
                           kJudgedRanks,
                           validation.schedule.state});
    Validate figures = validation_.labels->validation();
    figures.scored.logits = logits;
    for (const Operation& op :
         validation_operations(figures, validation_.labels->negatives(), validation.schedule)) {
      builder.add(op);
    }
  };
  BatchBuilder sizing(engine, nullptr);
  plan(sizing);
  BatchBuilder builder(engine, arena.take_bytes(sizing.bytes()));
  plan(builder);
  return {vectors, floats, builder.operations()};
}

}  // namespace cugat
