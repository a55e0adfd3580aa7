// What the scorer of links reads of a pair of nodes. docs/links.md lists the features.
#pragma once

#include "kernels/base/links/walks.h"

namespace cugat {

/// Pairs of a query and another node, both as places.
struct QueryPairs {
  Index count = 0;
  Index queries = 0;
  const Index* query_places = nullptr;  ///< [queries]
  /// [count]. If it is null, the pairs are a matrix with a column for each query.
  const Index* query_of = nullptr;
  const Index* other_places = nullptr;  ///< [count], with -1 for no pair; or see `shares_others`.
  bool shares_others = false;           ///< A row of that matrix has one other node.

  CUGAT_PORTABLE Index query(Index pair) const {
    return query_of != nullptr ? query_of[pair] : pair % queries;
  }
  CUGAT_PORTABLE Index other(Index pair) const { return shares_others ? pair / queries : pair; }
};

/// The vectors of some nodes.
struct NodeVectors {
  const float* values = nullptr;
  Index pitch = 0;
  const Index* rows = nullptr;  ///< The row of each of the nodes.

  CUGAT_PORTABLE const float* of(Index node) const {
    return values + std::int64_t{rows[node]} * pitch;
  }
};

/// Sums over the neighbours that two nodes share.
struct SharedNeighbours {
  float count = 0.0F;
  float adamic_adar = 0.0F;
  float resource = 0.0F;  ///< Of 1 / degree.
};

/// Which features a model reads.
struct PairLayout {
  Index walk_steps = 0;
  bool two_sided = false;
  bool timed = false;
  bool symmetric = false;  ///< A pair scores the same either way round.
  bool cosine = false;     ///< Of the two nodes' vectors.

  CUGAT_PORTABLE Index walks() const {
    return larger(two_sided ? (walk_steps - 1) / 2 : walk_steps - 1, 0);
  }
  CUGAT_PORTABLE Index count() const {
    return (cosine ? 1 : 0) + 2 * (timed ? 1 + kRecentSpans : 1) + (two_sided ? 0 : 3) + walks();
  }
};

/// Writes asinh(x) / 2 of each feature x of each pair. A back end takes the dot product and sums
/// `shared` over its turns, calls `write`, and then applies the asinh in place.
struct DescribePairs {
  /// Of two hubs, only so many evenly spaced neighbours are looked up, and the sums scaled.
  static constexpr Index kMaxLookups = 512;
  /// The asinh of a cosine alone would be too flat beside the other features.
  static constexpr float kCosineScale = 4.0F;

  PairLayout layout;
  QueryPairs pairs;
  bool queries_are_targets = false;
  LinkRows rows;
  GraphMeasures measures;
  Walks walks;
  Index width = 0;                           ///< 0 unless the layout has the cosine.
  NodeVectors query_vectors, other_vectors;  ///< By QueryPairs::query and ::other.
  Index pitch = 0;
  float* features = nullptr;  ///< [pairs.count, pitch]
  RidgeFilter filter = ridge_filter();

  struct Pair {
    Index query, other;  ///< As QueryPairs gives them.
    Index query_place, other_place;
  };
  CUGAT_PORTABLE Pair pair(Index index) const {
    const Index query = pairs.query(index), other = pairs.other(index);
    return {query, other, pairs.query_places[query], pairs.other_places[other]};
  }

  /// Looks the neighbours of the shorter row up in the longer one.
  CUGAT_PORTABLE SharedNeighbours shared(const Pair& of, Turn turn) const {
    if (layout.two_sided) return {};
    if (layout.walk_steps >= 2 && walks.row(2, of.other_place)[of.query] == 0.0F) return {};
    const Index low = smaller(of.query_place, of.other_place);
    const Index high = larger(of.query_place, of.other_place);
    const bool low_is_shorter = rows.length(low) <= rows.length(high);
    const Index brief = low_is_shorter ? low : high, wide = low_is_shorter ? high : low;
    const Index length = rows.length(brief), lookups = smaller(length, kMaxLookups);
    const Index end = rows.offsets[wide + 1];
    const float scale = static_cast<float>(length) / static_cast<float>(larger(lookups, 1));
    SharedNeighbours sums;
    for (Index at = turn.first, found = rows.offsets[wide]; at < lookups; at += turn.stride) {
      const Index entry =
          rows.offsets[brief] +
          (length == lookups ? at : static_cast<Index>(std::int64_t{at} * length / kMaxLookups));
      const Index middle = rows.neighbours[entry];
      found = first_at_least(rows.neighbours, found, end, middle);
      if (found == end) break;
      if (rows.neighbours[found] != middle || !rows.shows(entry) || !rows.shows(found)) continue;
      sums.count += scale;
      sums.adamic_adar += scale * measures.nodes[middle].rarity;
      sums.resource += scale / measures.nodes[middle].degree;
    }
    return sums;
  }

  /// Writes the first layout.count() columns of a pair's row.
  CUGAT_PORTABLE void write(const Pair& of, float cosine, const SharedNeighbours& sums,
                            float* row) const {
    const NodeCounts *first = measures.nodes + of.query_place,
                     *second = measures.nodes + of.other_place;
    const bool turns = layout.symmetric ? precedes(*second, *first) : queries_are_targets;
    if (layout.cosine) *row++ = kCosineScale * cosine;
    row = write(turns ? *second : *first, row);
    row = write(turns ? *first : *second, row);
    if (!layout.two_sided) {
      *row++ = sums.count;
      *row++ = sums.adamic_adar;
      *row++ = sums.resource;
    }
    // A walk is counted in units of what a random graph with these degrees would have.
    const Spectrum spectrum = *measures.spectrum;
    const float lift =
        spectrum.norm / (spectrum.leading(first->degree) * spectrum.leading(second->degree));
    const bool joined = first->degree > 0 && second->degree > 0;
    for (Index walk = 0; walk < layout.walks(); ++walk) {
      row[walk] = 0.0F;
      if (!joined) continue;  // Such a node may have no side, and so no row that was written.
      float sum = layout.two_sided ? 0.0F : walks.row(walk + 2, of.other_place)[of.query];
      for (Index term = 0; layout.two_sided && term <= walk; ++term)
        sum += filter.weights[walk][term] * walks.row(2 * term + 3, of.other_place)[of.query];
      row[walk] = sum * lift;
    }
  }

 private:
  CUGAT_PORTABLE float* write(const NodeCounts& counts, float* row) const {
    *row++ = counts.degree;
    for (int span = 0; layout.timed && span < kRecentSpans; ++span) *row++ = counts.recent[span];
    return row;
  }

  CUGAT_PORTABLE static bool precedes(const NodeCounts& one, const NodeCounts& other) {
    for (int span = 0; span < kRecentSpans; ++span) {
      if (one.recent[span] != other.recent[span]) return one.recent[span] < other.recent[span];
    }
    return one.degree < other.degree;
  }
};

/// Copies the first `width` numbers of some nodes' vectors.
struct PickVectors {
  static constexpr int kThreads = 16;

  Index count = 0;
  Index width = 0;
  NodeVectors vectors;
  float* picked = nullptr;  ///< [count, width]

  CUGAT_PORTABLE Extent extent() const { return {count}; }
  CUGAT_PORTABLE void visit(Index node, Turn turn) const {
    const float* __restrict__ from = vectors.of(node);
    float* __restrict__ to = picked + std::int64_t{node} * width;
    for (Index at = turn.first; at < width; at += turn.stride) to[at] = from[at];
  }
};

}  // namespace cugat
