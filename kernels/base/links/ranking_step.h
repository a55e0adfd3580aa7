// Draws all that a training step of the ranker predicts.
#pragma once

#include "kernels/base/links/link_graph.h"

namespace cugat {

/// The nodes that a step names, as parts of one array.
struct StepNodes {
  Index links = 0;      ///< The sources of the step's links come first, and then their targets.
  Index queries = 0;    ///< The scorer learns from every pair of one of these
  Index others = 0;     ///< and one of these.
  Index negatives = 0;  ///< The softmax of every link is over these.

  CUGAT_PORTABLE Index first_query() const { return 2 * links; }
  CUGAT_PORTABLE Index first_other() const { return first_query() + queries; }
  CUGAT_PORTABLE Index first_negative() const { return first_other() + others; }
  CUGAT_PORTABLE Index size() const { return first_negative() + negatives; }
};

/// A step's negatives are the first of a shuffle of all targets. So they are distinct, and a node's
/// slot among them needs no table.
CUGAT_PORTABLE Shuffle negatives_of(const BatchRange& range, Index targets) {
  return {split_mix(range.seed, 0), targets};
}

/// Half of the queries are the sources of reserved links of the step, and half of the others their
/// targets, which gives the scorer links and hard negatives. The rest are ends of uniform pairs.
struct PickRankingStep {
  BatchOrder order;  ///< Of the groups of links.
  Index links = 0;
  Index group = 1;              ///< As in LinkRows.
  const Index* ends = nullptr;  ///< [links, 2]: the places of each link's source and target.
  const std::uint8_t* both_ways = nullptr;  ///< [links]: 1 if it is taken either way round.
  PossiblePairs possible;                   ///< Of places. The targets are consecutive.
  Index targets = 0;
  Index all_places = 0;
  const Index* rows = nullptr;  ///< [all_places]: what stands for each place in `seeds`.
  StepNodes nodes;
  Index* places = nullptr;  ///< [nodes.size()], as is `seeds`.
  Index* seeds = nullptr;
  Index* keys = nullptr;  ///< [2 x nodes.links] of StepEnds. An empty slot has the last key.

  CUGAT_PORTABLE Index empty_key() const { return StepEnds::key(all_places, false, 0); }
  CUGAT_PORTABLE Extent extent() const { return {nodes.size()}; }
  CUGAT_PORTABLE void once() const { *order.range = order.current(); }

  CUGAT_PORTABLE void visit(Index at) const {
    const BatchRange range = order.current();
    Index place = 0;
    if (at < nodes.first_query()) {
      const Index slot = at % nodes.links, end = at / nodes.links, link = link_at(range, slot);
      place = end_of(range, slot, larger(link, 0), end);
      keys[at] = link < 0 ? empty_key() : StepEnds::key(place, slot % group == 0, end);
    } else if (at < nodes.first_other()) {
      place = draw(range, at - nodes.first_query(), nodes.queries, 0);
    } else if (at < nodes.first_negative()) {
      place = draw(range, at - nodes.first_other(), nodes.others, 1);
    } else {
      place = possible.targets[negatives_of(range, targets).item_at(at - nodes.first_negative())];
    }
    places[at] = place;
    seeds[at] = rows[place];
  }

 private:
  /// -1 for a slot past the step's groups, or past the last link.
  CUGAT_PORTABLE Index link_at(const BatchRange& range, Index slot) const {
    if (slot / group >= range.count) return -1;
    const Index link = order.item(range, slot / group) * group + slot % group;
    return link < links ? link : -1;
  }

  CUGAT_PORTABLE Index end_of(const BatchRange& range, Index slot, Index link, Index end) const {
    const auto turned = static_cast<Index>(split_mix(~range.seed, slot) & both_ways[link]);
    return ends[2 * std::int64_t{link} + (end ^ turned)];
  }

  /// Number `index` of `count` queries (`end` 0) or others (1).
  CUGAT_PORTABLE Index draw(const BatchRange& range, Index index, Index count, Index end) const {
    if (index < count / 2) {
      const Index slot = group * draw_below(split_mix(range.seed, index + 2), range.count);
      return end_of(range, slot, link_at(range, slot), end);
    }
    Index source = 0, target = 0;
    possible.draw(split_mix(range.seed, 1), index - count / 2, source, target);
    return end == 0 ? source : target;
  }
};

}  // namespace cugat
