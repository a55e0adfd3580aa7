#include "host/tasks/links/evaluation_pairs.h"

#include <algorithm>
#include <array>

#include "host/io/strings.h"
#include "host/model/lists.h"
#include "host/model/preprocess/id_order.h"
#include "kernels/base/graph/node_order.h"
#include "kernels/base/runtime/fail.h"

namespace cugat {
namespace {

/// The most draws that are made for each unlinked pair.
constexpr std::uint64_t kMaxPairDraws = 64;

bool has_unlinked(const LabelledPairs& scored) {
  return std::ssize(scored.pairs.sources) > scored.links;
}

/// With no link or no unlinked pair there is nothing to score.
LabelledPairs if_complete(LabelledPairs scored) {
  return scored.links > 0 && has_unlinked(scored) ? std::move(scored)
                                                  : LabelledPairs{{scored.pairs.nodes}};
}

}  // namespace

LabelledPairs thinned(const LabelledPairs& all, Index most_links) {
  const Index stride = ceil_div(all.links, most_links);
  LabelledPairs kept{{all.pairs.nodes}, ceil_div(all.links, stride)};
  const auto keep = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t pair = begin; pair < end; pair += stride)
      add_edge(kept.pairs, all.pairs.sources[pair], all.pairs.targets[pair]);
  };
  keep(0, all.links);
  keep(all.links, std::ssize(all.pairs.sources));
  return kept;
}

EvaluationPairs::EvaluationPairs(const Dataset& dataset, const Links& links, bool by_id)
    : dataset_(dataset),
      links_(links),
      by_id_(by_id),
      seen_(links.seen()),
      order_(by_id ? nodes_by_id(dataset) : in_order(dataset.nodes())) {
  if (!by_id) std::ranges::stable_sort(order_, {}, [&](Index node) { return graph_of(node); });
  const std::vector<Index> targets = grouped(Side::target, Ends::seen);
  for (const Index source : nodes_at(Side::source, Ends::seen))
    unlinked_pairs_ += std::ssize(in_graph(targets, graph_of(source))) - (links.two_sided ? 0 : 1);
  if (!links.two_sided) unlinked_pairs_ /= 2;
  links.for_each([&](Index low, Index high, Index link) {
    if (!admits(Ends::seen, low, high)) return;
    --unlinked_pairs_;
    if (links.split[link] > Split::train) ++held_out_;
  });
}

bool EvaluationPairs::admits(Ends ends, Index source, Index target) const {
  return ends == Ends::any || (seen_[source] && seen_[target]) == (ends == Ends::seen);
}

std::vector<Index> EvaluationPairs::nodes_at(Side side, Ends ends) const {
  std::vector<Index> nodes;
  std::ranges::copy_if(order_, std::back_inserter(nodes), [&](Index node) {
    return admits(ends, node) && (!links_.two_sided || dataset_.sides[node] == side);
  });
  return nodes;
}

std::vector<Index> EvaluationPairs::grouped(Side side, Ends ends) const {
  std::vector<Index> nodes = nodes_at(side, ends);
  if (!links_.graph_of.empty())
    std::ranges::stable_sort(nodes, {}, [&](Index node) { return graph_of(node); });
  return nodes;
}

std::span<const Index> EvaluationPairs::in_graph(const std::vector<Index>& nodes,
                                                 Index graph) const {
  return std::ranges::equal_range(nodes, graph, {}, [&](Index node) { return graph_of(node); });
}

LabelledPairs EvaluationPairs::given(Split part, Ends ends) const {
  LabelledPairs scored{{dataset_.nodes()}};
  links_.for_each([&](Index low, Index high, Index link) {
    const Ways ways = links_.ways[link];
    if (links_.split[link] != part || !admits(ends, low, high)) return;
    if ((ways & kLowToHigh) != 0) add_edge(scored.pairs, low, high);
    if (ways == kHighToLow || (links_.directed && ways == kBothWays))
      add_edge(scored.pairs, high, low);
  });
  scored.links = static_cast<Index>(scored.pairs.sources.size());

  std::vector<std::pair<Index, Index>> own;
  for (std::size_t at = 0; at < dataset_.unlinked_split.size(); ++at) {
    Index source = dataset_.unlinked.sources[at], target = dataset_.unlinked.targets[at];
    if (!links_.directed && !links_.two_sided && source > target) std::swap(source, target);
    if (dataset_.unlinked_split[at] == part && source != target && admits(ends, source, target) &&
        links_.find_from(source, target) < 0) {
      own.emplace_back(source, target);
    }
  }
  std::ranges::sort(own);
  own.erase(std::unique(own.begin(), own.end()), own.end());
  for (const auto& [source, target] : own) add_edge(scored.pairs, source, target);
  return scored;
}

void EvaluationPairs::draw_unlinked(Split part, Ends ends, LabelledPairs& scored) const {
  const std::vector<Index> sources = nodes_at(Side::source, ends),
                           targets = grouped(Side::target, ends);
  const std::vector<Index> offsets = links_.offsets_by_graph(targets);
  const PossiblePairs possible{static_cast<Index>(sources.size()), sources.data(), targets.data(),
                               offsets.data(), links_.possible().graph_of};
  const auto links = static_cast<std::size_t>(scored.links);
  for (std::size_t draw = 0;
       draw < kMaxPairDraws * links && scored.pairs.sources.size() < 2 * links; ++draw) {
    Index source = 0, target = 0;
    if (possible.draw(static_cast<std::uint64_t>(part), draw, source, target) &&
        links_.table().find(source, target) < 0) {
      add_edge(scored.pairs, source, target);
    }
  }
}

LabelledPairs EvaluationPairs::seen(Split part) const {
  LabelledPairs scored = given(part, Ends::seen);
  if (!has_unlinked(scored) && unlinked_pairs_ >= held_out_)
    draw_unlinked(part, Ends::seen, scored);
  return if_complete(std::move(scored));
}

LabelledPairs EvaluationPairs::unseen(Split part) const {
  LabelledPairs scored = given(part, Ends::unseen);
  if (scored.links == 0 || has_unlinked(scored)) return if_complete(std::move(scored));
  const std::vector<Index> rank = places_in(order_);
  // By the end of the pair, and by whether the node is seen.
  const std::array<std::array<std::vector<Index>, 2>, 2> pools{
      {{grouped(Side::source, Ends::unseen), grouped(Side::source, Ends::seen)},
       {grouped(Side::target, Ends::unseen), grouped(Side::target, Ends::seen)}}};
  for (Index link = 0; link < scored.links; ++link) {
    std::array pair{scored.pairs.sources[link], scored.pairs.targets[link]};
    const auto keeps_before = [&](Index node) { return std::pair(bool{seen_[node]}, rank[node]); };
    const std::size_t other = keeps_before(pair[0]) < keeps_before(pair[1]) ? 1 : 0;
    const std::uint64_t seed = split_mix(split_mix(rank[pair[1 - other]], 0), rank[pair[other]]);
    const std::span<const Index> pool =
        in_graph(pools[other][seen_[pair[other]] ? 1 : 0], graph_of(pair[0]));
    for (std::uint64_t draw = 0; draw < kMaxPairDraws; ++draw) {
      pair[other] = pool[draw_below(split_mix(seed, draw), static_cast<Index>(pool.size()))];
      if (pair[0] == pair[1] || links_.table().find(pair[0], pair[1]) >= 0) continue;
      add_edge(scored.pairs, pair[0], pair[1]);
      break;
    }
  }
  return if_complete(std::move(scored));
}

LabelledPairs EvaluationPairs::validation(Split part) const {
  LabelledPairs scored;
  if (by_id_) {
    require_unlinked_pairs();
    scored = seen(part);
    if (scored.links == 0) scored = unseen(part);
  } else {  // A checkpoint of format 3 goes on with all links, against pairs of any nodes.
    scored = given(part, Ends::any);
    draw_unlinked(part, Ends::any, scored);
    scored = if_complete(std::move(scored));
  }
  if (scored.links == 0) fail("nearly all pairs of nodes are linked, so there is no link to find");
  return scored;
}

void EvaluationPairs::require_unlinked_pairs() const {
  const auto lacks_own = [&](Split part) {
    const LabelledPairs scored = given(part, Ends::seen);
    return scored.links > 0 && !has_unlinked(scored);
  };
  if (unlinked_pairs_ >= held_out_ || !(lacks_own(Split::validation) || lacks_own(Split::test)))
    return;
  fail("nearly all pairs of nodes are linked: there are ",
       counted(unlinked_pairs_, "unlinked pair"), " to set against ",
       counted(held_out_, "held-out link"),
       "; if some rows are no links, mark them 0 in a column named 'label'");
}

}  // namespace cugat
