// Each query's best candidates, and how good those lists are. Matrices of scores and of picks have
// a column for each query, as the walks do.
#pragma once

#include "kernels/base/links/link_graph.h"

namespace cugat {

/// The length of the lists by which a model is judged.
inline constexpr Index kJudgedRanks = 20;

/// A set of places for each query, as CSR with rising places.
struct PlaceSets {
  const Index* offsets = nullptr;
  const Index* places = nullptr;
};

/// A matrix of scores. A candidate whose score is -infinity or NaN is never picked.
struct CandidateScores {
  Index queries = 0;
  Index first = 0;  ///< The place of row 0.
  Index candidates = 0;
  float* values = nullptr;  ///< [candidates, queries]

  CUGAT_PORTABLE float& at(Index place, Index query) const {
    return values[std::int64_t{place - first} * queries + query];
  }
};

/// Gives -infinity to each query's barred candidates, and to those that it has already picked.
struct StrikeOut {
  static constexpr int kThreads = 32;

  CandidateScores scores;
  PlaceSets barred;
  Index picked = 0;
  const Index* picks = nullptr;  ///< [picked, queries], with -1 for none.

  CUGAT_PORTABLE Extent extent() const { return {scores.queries}; }
  CUGAT_PORTABLE void visit(Index query, Turn turn) const {
    for (Index at = barred.offsets[query] + turn.first; at < barred.offsets[query + 1];
         at += turn.stride) {
      strike(barred.places[at], query);
    }
    for (Index at = turn.first; at < picked; at += turn.stride)
      strike(picks[std::int64_t{at} * scores.queries + query], query);
  }

 private:
  CUGAT_PORTABLE void strike(Index place, Index query) const {
    if (place >= scores.first && place - scores.first < scores.candidates)
      scores.at(place, query) = -INFINITY;
  }
};

/// Picks each query's `count` best candidates, in an order that is fixed but not by score. Of equal
/// scores the lower place wins.
struct PickBest {
  CandidateScores scores;
  const Index* ranges = nullptr;  ///< [queries, 2]: the places among which each query picks.
  /// Optional, as LinkRows::offsets: a candidate whose row is empty is passed over.
  const Index* row_offsets = nullptr;
  Index count = 0;
  Index* picks = nullptr;          ///< [count, queries], with -1 where the candidates run out.
  float* picked_scores = nullptr;  ///< [count, queries], and there -infinity.

  CUGAT_PORTABLE bool admits(Index place) const {
    return row_offsets == nullptr || row_offsets[place] < row_offsets[place + 1];
  }
  CUGAT_PORTABLE void write(Index slot, Index query, Index place, float score) const {
    picks[std::int64_t{slot} * scores.queries + query] = place;
    picked_scores[std::int64_t{slot} * scores.queries + query] = score;
  }
};

/// A pick with its score. No pick comes last, and of equal scores the lower place first.
struct Pick {
  float score;
  Index place;

  CUGAT_PORTABLE bool precedes(const Pick& other) const {
    return score > other.score ||
           (score == other.score &&
            static_cast<std::uint32_t>(place) < static_cast<std::uint32_t>(other.place));
  }
};

/// Lists the best `top` of each query's distinct picks, best first.
struct SortPicks {
  Index queries = 0;
  Index count = 0;
  const Index* picks = nullptr;   ///< [count, queries]
  const float* scores = nullptr;  ///< [count, queries, pitch], of which the first counts.
  Index pitch = 1;
  Index top = 0;                 ///< At most `count`.
  Index* lists = nullptr;        ///< [top, queries], with -1 where the picks run out.
  float* list_scores = nullptr;  ///< [top, queries]

  CUGAT_PORTABLE Pick pick(Index slot, Index query) const {
    const std::int64_t at = std::int64_t{slot} * queries + query;
    const float score = scores[at * pitch];
    return picks[at] >= 0 && score > -INFINITY ? Pick{score, picks[at]} : Pick{-INFINITY, -1};
  }
  CUGAT_PORTABLE void write(Index rank, Index query, const Pick& own) const {
    lists[std::int64_t{rank} * queries + query] = own.place;
    list_scores[std::int64_t{rank} * queries + query] = own.score;
  }
};

/// The mean over the queries of the recall and the NDCG of their first `ranks` candidates.
struct JudgeLists {
  static constexpr bool kUsesWorkspace = true;
  using Totals = TwoSums;

  Index queries = 0;
  Index block = 0;  ///< The lists come in blocks of this many queries.
  Index top = 0;
  const Index* lists = nullptr;  ///< [blocks, top, block]
  PlaceSets held_out;            ///< None is empty.
  Index ranks = kJudgedRanks;
  RunState* state = nullptr;

  CUGAT_PORTABLE Index visits() const { return queries; }

  CUGAT_PORTABLE TwoSums visit(Index query) const {
    const Index* list = lists + std::int64_t{query / block} * top * block + query % block;
    const Index begin = held_out.offsets[query], end = held_out.offsets[query + 1];
    float hits = 0.0F, gain = 0.0F, ideal = 0.0F;
    for (Index rank = 0; rank < ranks; ++rank) {
      const float discount = 1.0F / log2f(static_cast<float>(rank + 2));
      if (rank < end - begin) ideal += discount;
      const Index place = rank < top ? list[std::int64_t{rank} * block] : -1;
      const Index at = first_at_least(held_out.places, begin, end, place);
      if (at < end && held_out.places[at] == place) ++hits, gain += discount;
    }
    return {hits / static_cast<float>(end - begin), gain / ideal};
  }

  CUGAT_PORTABLE void finish(const TwoSums& sums) const {
    state->recall = static_cast<float>(sums.first / larger(queries, 1));
    state->ndcg = static_cast<float>(sums.second / larger(queries, 1));
  }
};

}  // namespace cugat
