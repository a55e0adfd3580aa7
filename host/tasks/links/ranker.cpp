#include "host/tasks/links/ranker.h"

#include <algorithm>

#include "host/model/lists.h"
#include "host/model/pass.h"
#include "host/model/readout.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// What a block's walks and scores may take, unless the least block needs more.
constexpr std::int64_t kBlockBytes = std::int64_t{256} << 20;
/// A CPU gathers rows of walks faster while their matrix stays in its cache.
constexpr Index kCpuBlock = 64, kGpuBlock = 256, kBlockWithoutWalks = 8192;
constexpr Index kLeastPicks = 128, kPairsAtOnce = 1 << 16;
/// Far below any count of walks: it orders only the candidates that no walk reaches.
constexpr float kTieBreak = 1e-30F;

BlendWalks by_walks(BlendWalks op) {
  op.popularity = kTieBreak;
  const Index steps = op.walks.steps;
  for (Index step = 2; step <= steps; ++step) {
    if (!op.walks.two_sided) {
      op.factors[step] = std::ldexp(1.0F, -step);
    } else if (step % 2 == 1) {
      op.factors[step] = ridge_filter().weights[(steps - 3) / 2][(step - 3) / 2];
    }
  }
  return op;
}

}  // namespace

Queries::Queries(Engine& engine, const LinkGraph& graph, const Model& model,
                 const Questions& questions)
    : listed(static_cast<Index>(questions.listed.size())),
      seen_only_(questions.seen_only),
      of_targets_(questions.of_targets) {
  std::vector<Index> places = rows_of(graph.place_of, 1, questions.listed);
  std::vector<Index> query_at(graph.places(), -1), queries, others;
  for (Index query = 0; query < listed; ++query) query_at[places[query]] = query;
  const Coo& pairs = questions.pairs;
  for (std::size_t pair = 0; pair < pairs.sources.size(); ++pair) {
    const Index own = graph.place_of[(of_targets_ ? pairs.targets : pairs.sources)[pair]];
    if (query_at[own] < 0) {
      query_at[own] = static_cast<Index>(places.size());
      places.push_back(own);
    }
    queries.push_back(query_at[own]);
    others.push_back(graph.place_of[(of_targets_ ? pairs.sources : pairs.targets)[pair]]);
  }

  const Readout& readout = model.readout;
  walk_steps = readout.walk_steps;
  if (listed > 0 && is_ranker(model)) walk_steps = std::max(walk_steps, readout.two_sided ? 3 : 2);
  const std::int64_t matrices =
      Walks{.steps = walk_steps, .two_sided = readout.two_sided}.matrices() + (listed > 0 ? 1 : 0);
  block = matrices == 0
              ? kBlockWithoutWalks
              : static_cast<Index>(std::clamp<std::int64_t>(
                    kBlockBytes / (matrices * graph.places() * 4 * kWidthMultiple) * kWidthMultiple,
                    kWidthMultiple, engine.on_cpu() ? kCpuBlock : kGpuBlock));
  block = std::min(block, padded(std::max(static_cast<Index>(places.size()), 1)));
  if (!places.empty()) places.resize(round_up<std::size_t>(places.size(), block), places.front());
  places_ = engine.upload(places);

  pair_order =
      ordered_by(static_cast<Index>(queries.size()), [&](Index pair) { return queries[pair]; });
  queries = rows_of(queries, 1, pair_order);
  for (Index first = 0; first <= std::ssize(places); first += block)
    first_pair.push_back(
        static_cast<Index>(std::ranges::lower_bound(queries, first) - queries.begin()));
  for (Index& query : queries) query %= block;
  pair_queries_ = engine.upload(queries);
  pair_others_ = engine.upload(rows_of(others, 1, pair_order));

  std::vector<Index> ranges, barred_offsets{0}, barred;
  for (Index query = 0; query < listed_blocks() * block; ++query) {
    LinkGraph::Range range;
    if (query < listed) {
      range = graph.candidates(places[query], of_targets_);
      if (query % block == 0) block_ranges_.push_back(range);
      LinkGraph::Range& all = block_ranges_.back();
      all = {std::min(all.begin, range.begin), std::max(all.end, range.end)};
      barred.push_back(places[query]);
      extend(barred, rows_of(graph.place_of, 1, questions.barred->of(query)));
    }
    ranges.insert(ranges.end(), {range.begin, range.end});
    barred_offsets.push_back(static_cast<Index>(barred.size()));
  }
  for (const auto& [begin, end] : block_ranges_) candidates_ = std::max(candidates_, end - begin);
  top = std::min(questions.top, std::max(candidates_, 1));
  ranges_ = engine.upload(ranges);
  barred_offsets_ = engine.upload(barred_offsets);
  barred_ = engine.upload(barred);
}

Ranker::Ranker(Engine& engine, BatchBuilder& builder, const LinkGraph& graph, const Model& model,
               const Queries& queries, const Inputs& inputs)
    : engine_(engine),
      graph_(graph),
      queries_(queries),
      inputs_(inputs),
      scores_pairs_(is_ranker(model)),
      layout_(pair_layout(model)),
      width_(!scores_pairs_ || layout_.cosine ? padded(model.blocks->outputs) : 0),
      sides_(model.readout.two_vectors ? 2 : 1) {
  const Index candidates = queries.candidates_;
  if (queries.listed > 0) {
    const Index wanted = scores_pairs_ ? std::max(kLeastPicks, queries.top + queries.top / 4) : 0;
    // With no vectors to retrieve by, the walks take their share.
    picks_ = std::max(std::min(width_ > 0 ? wanted : 2 * wanted, candidates), queries.top);
    rounds_ =
        !scores_pairs_ || picks_ >= candidates ? 1 : (width_ > 0 ? 2 : 1) + (layout_.timed ? 1 : 0);
  }
  const Index block = queries.block, places = graph.places();
  const Index retrieved = checked_index(std::int64_t{rounds_} * picks_ * block, "candidates");
  scores_ = builder.take<float>(candidates, block);
  picked_ = builder.take(retrieved);
  picked_scores_ = builder.take<float>(retrieved);
  block_vectors_ = builder.take<float>(block, width_);
  other_vectors_ = builder.take<float>(places, width_);
  if (width_ > 0)
    builder.add(
        PickVectors{places, width_, vectors(!queries.of_targets_, inputs.rows), other_vectors_});
  query_rows_ = builder.take(block);
  if (!scores_pairs_) return;

  measured_ = graph.measure(builder, graph.rows(), {}, queries.walk_steps > 0);
  walks_ = graph.take_walks(builder, block, queries.walk_steps);
  capacity_ = std::max({retrieved, std::min(kPairsAtOnce, queries.first_pair.back()), 1});
  features_ = builder.take<float>(capacity_, padded(layout_.count()));
  scratch_ = builder.take_bytes(scorer(capacity_, nullptr).scratch_bytes());
}

NodeVectors Ranker::vectors(bool as_target, const Index* rows) const {
  return {advanced(inputs_.vectors, as_target ? (sides_ - 1) * width_ : 0), sides_ * width_, rows};
}

Pass Ranker::scorer(Index pairs, std::byte* scratch) const {
  const Network& network = inputs_.network;
  return {engine_,
          network,
          {.input_rows = {pairs}, .inputs = features_},
          {.parameters = inputs_.parameters, .segment = network.scorer},
          scratch};
}

const float* Ranker::score(BatchBuilder& builder, const QueryPairs& pairs) const {
  builder.add(DescribePairs{.layout = layout_,
                            .pairs = pairs,
                            .queries_are_targets = queries_.of_targets_,
                            .rows = measured_.rows,
                            .measures = measured_.measures,
                            .walks = walks_,
                            .width = width_,
                            .query_vectors = vectors(queries_.of_targets_, query_rows_),
                            .other_vectors = {other_vectors_, width_, pairs.other_places},
                            .pitch = padded(layout_.count()),
                            .features = features_});
  const Pass pass = scorer(pairs.count, scratch_);
  for (const Step& step : pass.steps()) builder.add(step.op);
  return pass.output().values;
}

void Ranker::retrieve(BatchBuilder& builder, Index number) const {
  const Index block = queries_.block;
  const std::int64_t first = std::int64_t{number} * block;
  const auto [begin, end] = queries_.block_ranges_[number];
  const CandidateScores scores{block, begin, end - begin, scores_};
  const BlendWalks blend{.walks = walks_,
                         .measures = measured_.measures,
                         .first = begin,
                         .candidates = end - begin,
                         .scores = scores_};
  for (Index round = 0; round < rounds_; ++round) {
    if (const Index kind = round + (width_ > 0 ? 0 : 1); kind == 1) {
      builder.add(by_walks(blend));
    } else if (kind == 2) {
      BlendWalks recent = blend;
      recent.popularity = 1.0F;
      recent.recent = true;
      builder.add(recent);
    } else if (end > begin) {
      builder.add(
          PickVectors{block, width_, vectors(queries_.of_targets_, query_rows_), block_vectors_});
      builder.add(Multiply{end - begin, block, width_,
                           advanced(other_vectors_, std::int64_t{begin} * width_), block_vectors_,
                           scores_, false, /*transpose_right=*/true});
    }
    const std::int64_t earlier = std::int64_t{round} * picks_ * block;
    builder.add(StrikeOut{scores,
                          {queries_.barred_offsets_.data() + first, queries_.barred_.data()},
                          round * picks_,
                          picked_});
    builder.add(PickBest{scores, queries_.ranges_.data() + 2 * first,
                         queries_.seen_only_ ? graph_.rows().offsets : nullptr, picks_,
                         advanced(picked_, earlier), advanced(picked_scores_, earlier)});
  }
}

void Ranker::add_block(BatchBuilder& builder, Index number, const Answers& answers) const {
  const Index block = queries_.block;
  const Index* places = queries_.places_.data() + std::int64_t{number} * block;
  const bool listed = number < queries_.listed_blocks();
  builder.add(LookUp{block, inputs_.rows, places, query_rows_});
  Walks walks = walks_;
  if (!listed) walks.steps = layout_.walk_steps;
  graph_.walk(builder, measured_, places, queries_.of_targets_, walks);

  if (listed) {
    retrieve(builder, number);
    const Index count = rounds_ * picks_;
    SortPicks sort{block, count,        picked_,       picked_scores_,
                   1,     queries_.top, answers.lists, answers.list_scores};
    if (scores_pairs_) {
      sort.scores = score(builder, {count * block, block, places, nullptr, picked_});
      sort.pitch = kWidthMultiple;
    }
    builder.add(sort);
  }
  const Index pairs = queries_.pairs_of(number);
  for (Index done = 0; done < pairs; done += capacity_) {
    const Index first = queries_.first_pair[number] + done,
                count = std::min(capacity_, pairs - done);
    const float* scores =
        score(builder, {count, block, places, queries_.pair_queries_.data() + first,
                        queries_.pair_others_.data() + first});
    builder.add(
        StoreRows{.rows = {count},
                  .columns = kWidthMultiple,
                  .input = scores,
                  .output = advanced(answers.pair_scores, std::int64_t{done} * kWidthMultiple)});
  }
}

}  // namespace cugat
