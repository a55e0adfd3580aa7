#include "host/tasks/links/decoder.h"

#include <algorithm>
#include <array>

#include "host/model/lists.h"
#include "host/model/readout.h"
#include "host/tasks/links/evaluation_pairs.h"
#include "host/tasks/links/scorer.h"
#include "kernels/base/runtime/limits.h"

namespace cugat {
namespace {

/// Judges the model on the held-out links. All their pairs are scored at once, as those of one node
/// share its walks.
void judge(const Dataset& given, const Links& links, const Model& model, const LinkScorer& scorer,
           Prediction& prediction) {
  struct Part {
    std::optional<Metrics>& metrics;
    Split split;
    bool seen;
    LabelledPairs scored;
  };
  std::array<Part, 4> parts{{{prediction.validation, Split::validation, true},
                             {prediction.test, Split::test, true},
                             {prediction.validation_unseen, Split::validation, false},
                             {prediction.test_unseen, Split::test, false}}};
  const EvaluationPairs held_out(given, links, model.draws_by_id);
  Coo pairs{given.nodes()};
  for (Part& part : parts) {
    part.scored = part.seen ? held_out.seen(part.split) : held_out.unseen(part.split);
    extend(pairs.sources, part.scored.pairs.sources);
    extend(pairs.targets, part.scored.pairs.targets);
  }
  const std::vector<float> scores = scorer.scores(pairs);
  for (std::size_t first = 0; const Part& part : parts) {
    const std::size_t count = part.scored.pairs.sources.size();
    if (count == 0) continue;
    part.metrics = link_metrics(std::span(scores).subspan(first, count), part.scored.links);
    first += count;
    const EvaluationLists lists(given, links, part.split, part.seen);
    lists.judge(
        scorer.lists({lists.nodes, &lists.barred, EvaluationLists::kRanks, /*seen_only=*/true})
            .nodes,
        *part.metrics);
  }
}

/// In a two-sided graph a pair may come either way round, and one within a side is never linked.
std::vector<float> scores_of_given(const LinkScorer& scorer, const Coo& pairs,
                                   const std::vector<Side>& sides) {
  if (sides.empty()) return scorer.scores(pairs);
  Coo possible{pairs.nodes};
  std::vector<std::size_t> places;
  for (std::size_t pair = 0; pair < pairs.sources.size(); ++pair) {
    Index source = pairs.sources[pair], target = pairs.targets[pair];
    if (sides[source] == Side::target || sides[target] == Side::source) std::swap(source, target);
    if (sides[source] == Side::target || sides[target] == Side::source) continue;
    add_edge(possible, source, target);
    places.push_back(pair);
  }
  const std::vector<float> scored = scorer.scores(possible);
  std::vector<float> scores(pairs.sources.size(), -INFINITY);
  for (std::size_t at = 0; at < places.size(); ++at) scores[places[at]] = scored[at];
  return scores;
}

void suggest(const NetworkOutput& output, const Dataset& given, const Links& links,
             const LinkScorer& scorer, Prediction& prediction) {
  const PredictOptions& options = output.options;
  const std::size_t top = options.top;
  const std::vector<Index>& asked = options.top_for.empty() ? links.sources : options.top_for;
  const std::size_t cells = top * (options.top_for.empty() ? given.nodes() : asked.size());
  require_memory("holding the suggestions", 16.0 * static_cast<double>(cells), free_host_bytes());
  prediction.top_nodes.assign(cells, -1);
  prediction.top_logits.assign(cells, -INFINITY);

  // A ranker has learned nothing of pairs that are linked the other way.
  const bool either_way = is_ranker(output.model) || links.two_sided;
  const auto is_known = [&](Split part, bool outward) {
    return (outward || either_way) && !(options.top_held_out && part > Split::train);
  };
  // A node with no side that is asked for by name is taken as a new source.
  for (const bool of_targets : {false, true}) {
    std::vector<Index> listed, rows;
    for (Index at = 0; at < std::ssize(asked); ++at) {
      if ((links.two_sided && given.sides[asked[at]] == Side::target) != of_targets) continue;
      listed.push_back(asked[at]);
      rows.push_back(options.top_for.empty() ? asked[at] : at);
    }
    if (listed.empty()) continue;
    const NodeSets barred = partners_of(links, listed, is_known);
    const LinkScorer::Lists lists = scorer.lists({.listed = listed,
                                                  .barred = &barred,
                                                  .top = options.top,
                                                  .seen_only = options.top_held_out,
                                                  .of_targets = of_targets});
    for (std::size_t list = 0; list < rows.size(); ++list) {
      std::copy_n(&lists.nodes[list * top], top, &prediction.top_nodes[rows[list] * top]);
      std::copy_n(&lists.scores[list * top], top, &prediction.top_logits[rows[list] * top]);
    }
  }
}

}  // namespace

void decode_links(const NetworkOutput& output, const Dataset& given, const Links& links,
                  Prediction& prediction) {
  const Model& model = output.model;
  const LinkScorer scorer(output, links, prediction.logits);
  prediction.embeddings = std::exchange(prediction.logits, {});
  if (!output.options.embeddings) prediction.embeddings = {};
  const auto is_held_out = [](Split part) { return part > Split::train; };
  if (holds_out(given, model) && std::ranges::any_of(links.split, is_held_out))
    judge(given, links, model, scorer, prediction);
  prediction.pair_logits = scores_of_given(scorer, output.options.pairs, given.sides);
  if (output.options.top > 0) suggest(output, given, links, scorer, prediction);
}

std::vector<Split> parts_of_suggestions(const Dataset& dataset, const Model& model,
                                        const PredictOptions& options,
                                        const Prediction& prediction) {
  const Links links(dataset, model.preprocessing.directed);
  std::vector<Split> parts(prediction.top_nodes.size());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const auto list = static_cast<Index>(at / options.top);
    const Index other = prediction.top_nodes[at];
    const Index link =
        other < 0 ? -1
                  : links.find_from(options.top_for.empty() ? list : options.top_for[list], other);
    if (link >= 0 && links.split[link] > Split::train) parts[at] = links.split[link];
  }
  return parts;
}

}  // namespace cugat
