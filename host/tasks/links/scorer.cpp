#include "host/tasks/links/scorer.h"

#include <algorithm>

#include "host/model/lists.h"
#include "host/model/preprocess/id_order.h"
#include "host/model/readout.h"
#include "host/model/stages/stages.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

constexpr Index kProductsAtOnce = 1 << 18;

std::int64_t count_distinct(std::span<const Index> ends, Index nodes) {
  std::vector<bool> found(nodes);
  for (const Index end : ends) found[end] = true;
  return std::count(found.begin(), found.end(), true);
}

}  // namespace

LinkScorer::LinkScorer(const NetworkOutput& output, const Links& links,
                       const std::vector<float>& vectors)
    : output_(output), engine_(output.engine), links_(links) {
  const Index width = output.model.blocks->outputs, pitch = padded(width);
  std::vector<float> rows(vectors.size() / width * pitch);
  for (std::size_t at = 0; at < vectors.size(); ++at)
    rows[at / width * pitch + at % width] = vectors[at];
  vectors_ = engine_.upload(rows);
}

const LinkGraph& LinkScorer::graph() const {
  if (graph_) return *graph_;
  Links trained = links_.only(Split::train);
  trained.sources = links_.sources;
  trained.targets = links_.targets;
  // Places break ties and choose a hub's lookups, so they must not follow the order of the rows.
  if (output_.model.draws_by_id) {
    const std::vector<Index> ranks = places_in(nodes_by_id(output_.prepared.dataset));
    const auto key = [&](Index node) {
      return std::pair(graph_id(links_.graph_of, node), ranks[node]);
    };
    std::ranges::sort(trained.sources, {}, key);
    std::ranges::sort(trained.targets, {}, key);
  }
  const bool timed = output_.model.readout.timed;
  return graph_.emplace(engine_, trained,
                        timed ? training_order(trained, true) : std::vector<Index>(), timed);
}

void LinkScorer::answer(const Queries& queries,
                        const std::function<void(Index, const Ranker::Answers&)>& collect) const {
  const Buffer<Index> rows = engine_.upload(graph().node_at);
  Index most_pairs = 0;
  for (Index block = 0; block < queries.blocks(); ++block)
    most_pairs = std::max(most_pairs, queries.pairs_of(block));
  const auto plan = [&](BatchBuilder& builder) {
    const Ranker::Answers answers{builder.take(queries.top, queries.block),
                                  builder.take<float>(queries.top, queries.block),
                                  builder.take<float>(most_pairs, kWidthMultiple)};
    return std::pair(Ranker(engine_, builder, graph(), output_.model, queries,
                            {output_.network, output_.parameters, vectors_.data(), rows.data()}),
                     answers);
  };
  BatchBuilder sizing(engine_, nullptr);
  plan(sizing);
  require_memory("ranking", static_cast<double>(sizing.bytes()), engine_.free_bytes());
  const Buffer<std::byte> memory = engine_.allocate<std::byte>(sizing.bytes());
  BatchBuilder shared(engine_, memory.data());
  const auto [ranker, answers] = plan(shared);

  Buffer<std::byte> workspace;
  const auto run = [&](const BatchBuilder& builder) {
    if (builder.workspace_bytes() > workspace.size()) {
      engine_.synchronize();
      workspace = engine_.allocate<std::byte>(builder.workspace_bytes());
    }
    for (const Operation& op : builder.operations()) engine_.enqueue(op, workspace.data());
  };
  run(shared);
  for (Index block = 0; block < queries.blocks(); ++block) {
    BatchBuilder builder(engine_, nullptr);
    ranker.add_block(builder, block, answers);
    engine_.annotate("ranking", [&] { run(builder); });
    collect(block, answers);
    if (output_.options.on_progress) output_.options.on_progress(block + 1, queries.blocks());
  }
}

std::vector<float> LinkScorer::dot_products(const Coo& pairs) const {
  const Model& model = output_.model;
  const Buffer<float> threshold = engine_.upload(model.tensors.at(kThresholdTensor));
  std::vector<float> all;
  while (all.size() < pairs.sources.size()) {
    const auto count = static_cast<Index>(
        std::min<std::size_t>(pairs.sources.size() - all.size(), kProductsAtOnce));
    const Buffer<Index> ends = engine_.upload(ends_of(pairs, all.size(), count));
    const Buffer<float> both = engine_.allocate<float>(std::size_t{ScorePairs::kPitch} * count);
    engine_.enqueue(
        ScorePairs{count, model.readout.two_vectors ? 2 : 1, padded(model.blocks->outputs),
                   ends.data(), vectors_.data(), threshold.data(), both.data()},
        nullptr);
    const std::vector<float> scored = engine_.download(both.data(), both.size());
    for (std::size_t at = 0; at < scored.size(); at += ScorePairs::kPitch)
      all.push_back(scored[at + 1] - scored[at]);
  }
  return all;
}

std::vector<float> LinkScorer::scores(const Coo& pairs) const {
  if (pairs.sources.empty()) return {};
  if (!is_ranker(output_.model)) return dot_products(pairs);
  // Each distinct query costs walks, so they start from the end that has fewer.
  const Index nodes = graph().places();
  const Queries queries(engine_, graph(), output_.model,
                        {.pairs = pairs,
                         .of_targets = 2 * count_distinct(pairs.targets, nodes) <
                                       count_distinct(pairs.sources, nodes)});
  std::vector<float> all(pairs.sources.size());
  answer(queries, [&](Index block, const Ranker::Answers& answers) {
    const std::size_t count = queries.pairs_of(block);
    const std::vector<float> scored = engine_.download(answers.pair_scores, count * kWidthMultiple);
    for (std::size_t pair = 0; pair < count; ++pair) {
      const float score = all[queries.pair_order[queries.first_pair[block] + pair]] =
          scored[pair * kWidthMultiple];
      if (!std::isfinite(score)) fail("a score is ", score, ": the weights are too large");
    }
  });
  return all;
}

LinkScorer::Lists LinkScorer::lists(const Questions& questions) const {
  if (questions.listed.empty()) return {};
  const Model& model = output_.model;
  const float threshold = is_ranker(model) ? 0.0F : model.tensors.at(kThresholdTensor).front();
  const Queries queries(engine_, graph(), model, questions);
  const std::size_t top = queries.top, width = queries.block;
  const std::size_t asked = questions.top;
  Lists all{std::vector<Index>(asked * queries.listed, -1),
            std::vector(asked * queries.listed, -INFINITY)};
  answer(queries, [&](Index block, const Ranker::Answers& answers) {
    const std::vector<Index> places = engine_.download(answers.lists, top * width);
    const std::vector<float> scores = engine_.download(answers.list_scores, top * width);
    for (std::size_t query = 0; query < std::min(width, queries.listed - block * width); ++query) {
      for (std::size_t rank = 0; rank < top && places[rank * width + query] >= 0; ++rank) {
        const std::size_t from = rank * width + query, to = (block * width + query) * asked + rank;
        all.nodes[to] = graph().node_at[places[from]];
        all.scores[to] = scores[from] - threshold;
      }
    }
  });
  return all;
}

}  // namespace cugat
