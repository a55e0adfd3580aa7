// Predicting links: a step's pairs, the links that it hides from message passing, and the decoder.
#pragma once

#include <cstdint>

#include "kernels/base/batching/batch_order.h"
#include "kernels/base/dense/projection.h"
#include "kernels/base/training/loss.h"

namespace cugat {

/// Bits that say which way the edges between two nodes run.
enum Ways : std::uint8_t { kLowToHigh = 1, kHighToLow = 2, kBothWays = 3 };

/// The pairs of nodes that could be linked: a source, and a target in the same graph.
struct PossiblePairs {
  Index source_count = 0;
  const Index* sources = nullptr;
  const Index* targets = nullptr;         ///< Graph by graph.
  const Index* target_offsets = nullptr;  ///< [graphs + 1]
  const Index* graph_of = nullptr;        ///< [nodes]; null for one graph.

  /// Returns whether it found two distinct nodes.
  CUGAT_PORTABLE bool draw(std::uint64_t seed, std::uint64_t number, Index& source,
                           Index& target) const {
    source = target = sources[draw_below(split_mix(seed, 2 * number), source_count)];
    const Index* range = target_offsets + (graph_of != nullptr ? graph_of[source] : 0);
    if (range[0] == range[1]) return false;
    target = targets[range[0] + draw_below(split_mix(seed, 2 * number + 1), range[1] - range[0])];
    return source != target;
  }
};

/// Pairs of distinct nodes, sorted by the lower and then by the higher.
struct LinkTable {
  Index nodes = 0;
  const Index* offsets = nullptr;  ///< [nodes + 1]: the links of each lower node.
  const Index* highs = nullptr;    ///< [links]
  const Ways* ways = nullptr;      ///< [links]

  CUGAT_PORTABLE Index low(Index link) const {
    return first_at_least(offsets, 0, nodes, link + 1) - 1;
  }
  /// The link between two nodes, or -1.
  CUGAT_PORTABLE Index find(Index one, Index other) const {
    const Index low = smaller(one, other), high = larger(one, other);
    const Index at = first_at_least(highs, offsets[low], offsets[low + 1], high);
    return at < offsets[low + 1] && highs[at] == high ? at : -1;
  }
};

/// Gives each of a step's links, and after it a pair that is not linked. A pair that could not be
/// found, or is past the range, has the label -1.
struct PickLinks {
  static constexpr int kTries = 16;

  BatchOrder order;
  LinkTable links;  ///< The training links only: to avoid a held-out link would be to reveal it.
  PossiblePairs possible;
  bool reverses = false;    ///< A quarter of the one-way links are set against their reverse.
  Index* ends = nullptr;    ///< [2 x capacity, 2]: a source, then a target.
  Index* labels = nullptr;  ///< [2 x capacity]

  CUGAT_PORTABLE Extent extent() const { return {order.capacity()}; }
  CUGAT_PORTABLE void once() const { *order.range = order.current(); }

  CUGAT_PORTABLE void visit(Index slot) const {
    const BatchRange range = order.current();
    const bool live = slot < range.count;
    const Index link = order.item(range, live ? slot : 0);
    const std::uint64_t seed = split_mix(~range.seed, slot);
    const Ways ways = links.ways[link];
    const bool upward = ways == kBothWays ? (seed & 1) != 0 : ways == kLowToHigh;
    const Index low = links.low(link), high = links.highs[link];
    Index source = upward ? low : high, target = upward ? high : low;
    write(2 * slot, source, target, live ? 1 : -1);
    if (reverses && ways != kBothWays && (seed & 6) == 0) {
      return write(2 * slot + 1, /*from=*/target, /*to=*/source, live ? 0 : -1);
    }
    bool found = false;
    for (std::uint64_t attempt = 0; live && !found && attempt < kTries; ++attempt) {
      found = possible.draw(seed, attempt, source, target) && links.find(source, target) < 0;
    }
    write(2 * slot + 1, source, target, found ? 0 : -1);
  }

 private:
  CUGAT_PORTABLE void write(Index pair, Index from, Index to, Index label) const {
    ends[2 * std::int64_t{pair}] = from;
    ends[2 * std::int64_t{pair} + 1] = to;
    labels[pair] = label;
  }
};

/// The links that a step predicts carry no message in it, either way. Where they are taken in order
/// of time, neither do any later ones.
struct HiddenLinks {
  const Index* link_of_entry = nullptr;  ///< For each entry of the graph, or -1. Null hides none.
  Index links = 0;
  const BatchRange* range = nullptr;
  Index window = 0;  ///< As in BatchOrder.

  CUGAT_PORTABLE bool active() const { return link_of_entry != nullptr; }
  CUGAT_PORTABLE bool hides(Index entry) const {
    return window > 0 ? link_of_entry[entry] >= range->first : predicts(entry);
  }
  /// How many links `predicts` holds for.
  CUGAT_PORTABLE Index predicted() const { return window > 0 ? window : range->count; }
  CUGAT_PORTABLE bool predicts(Index entry) const {
    const Index link = link_of_entry[entry];
    if (link < 0) return false;
    const Index position = window > 0 ? link : Shuffle(range->order_seed, links).position_of(link);
    return position >= range->first && position - range->first < predicted();
  }
};

/// A pair's two logits, for the classes "not linked" and "linked": the threshold, and the dot
/// product of its ends' vectors.
struct ScorePairs {
  static constexpr Index kPitch = kWidthMultiple;

  Index pairs = 0;
  Index sides = 1;  ///< 2 if a node has one vector as a source and one as a target.
  Index width = 0;
  const Index* ends = nullptr;       ///< [pairs, 2]
  const float* vectors = nullptr;    ///< [nodes x sides, width]
  const float* threshold = nullptr;  ///< [1]
  float* logits = nullptr;           ///< [pairs, kPitch]

  /// The row of `vectors` for a pair's source (0) or target (1).
  CUGAT_PORTABLE Index row(Index pair, Index end) const {
    return ends[2 * std::int64_t{pair} + end] * sides + end * (sides - 1);
  }
  CUGAT_PORTABLE void write(Index pair, float product) const {
    float* own = logits + std::int64_t{pair} * kPitch;
    for (Index at = 0; at < kPitch; ++at) own[at] = at == 0 ? *threshold : at == 1 ? product : 0.0F;
  }
};

/// Gives the threshold's gradient, and two weighted edges for each pair, one into each end. The
/// vectors' gradient is their aggregation over those edges.
struct ScorePairsBackward {
  static constexpr bool kUsesWorkspace = true;
  using Totals = Sum;

  ScorePairs forward;
  const float* grad_logits = nullptr;  ///< [pairs, kPitch]
  Index* edge_targets = nullptr;       ///< [pairs, 2], as are the next two.
  Index* edge_sources = nullptr;
  float* edge_weights = nullptr;
  float* grad_threshold = nullptr;

  CUGAT_PORTABLE Index visits() const { return forward.pairs; }
  CUGAT_PORTABLE Sum visit(Index pair) const {
    const float* slopes = grad_logits + std::int64_t{pair} * ScorePairs::kPitch;
    for (Index end = 0; end < 2; ++end) {
      const std::int64_t edge = 2 * std::int64_t{pair} + end;
      edge_targets[edge] = forward.row(pair, end);
      edge_sources[edge] = forward.row(pair, 1 - end);
      edge_weights[edge] = slopes[1];
    }
    return {slopes[0]};
  }
  CUGAT_PORTABLE void finish(const Sum& sum) const {
    *grad_threshold = static_cast<float>(sum.value);
  }
};

}  // namespace cugat
