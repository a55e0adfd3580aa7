// Exact walks from a few nodes, the *queries*, to all others. Column q of the matrix for k steps is
// W^k applied to query q, with the W of Spectrum. A step is one aggregation over the edges, so the
// cost is steps x edges for each query, whatever the hubs, and no sum needs an atomic.
#pragma once

#include "kernels/base/links/link_graph.h"

namespace cugat {

inline constexpr int kMaxWalkSteps = 9;
/// Between two sides only odd walks arrive: those of 3, 5, 7 and 9 steps.
inline constexpr int kMaxOddWalks = (kMaxWalkSteps - 1) / 2;

struct Walks {
  Index queries = 0;  ///< A multiple of kWidthMultiple.
  Index steps = 0;
  Index places = 0;
  bool two_sided = false;
  /// [matrices(), places, queries]. A two-sided walk is on one side at a time, so steps 2j and
  /// 2j + 1 share a matrix.
  float* values = nullptr;

  CUGAT_PORTABLE Index matrices() const { return two_sided && steps > 0 ? steps / 2 + 1 : steps; }
  CUGAT_PORTABLE float* row(Index step, Index place) const {
    return values + (std::int64_t{two_sided ? step / 2 : step - 1} * places + place) * queries;
  }
};

/// Entry [n][j] weighs the walks of 2j + 3 steps in a polynomial of n + 1 terms: see ridge_filter.
struct RidgeFilter {
  float weights[kMaxOddWalks][kMaxOddWalks];
};

/// Ridge regression of each node's links on those of the others, which is what EASE does, predicts
/// W (W^2 + ridge)^-1 W^2. Row n is what n + 1 turns of Chebyshev's iteration make of that, scaled
/// so that the limit keeps the eigenvalue 1. The signs alternate: longer walks take out what
/// popularity alone explains.
constexpr RidgeFilter ridge_filter() {
  constexpr double kRidge = 0.1;
  // The coefficients of T_n(1 - 2x) for the last two n, and its value at x = -kRidge.
  double before[kMaxOddWalks + 1]{1}, now[kMaxOddWalks + 1]{1, -2};
  RidgeFilter filter{};
  for (int n = 0; n < kMaxOddWalks; ++n) {
    double at_pole = 0;
    for (int power = n + 1; power >= 0; --power) at_pole = at_pole * -kRidge + now[power];
    // Divides 1 - T_n(1 - 2x) / at_pole by x + kRidge.
    double carried = 0;
    for (int power = n; power >= 0; --power) {
      carried = -now[power + 1] / at_pole - kRidge * carried;
      filter.weights[n][power] = static_cast<float>(carried * (1 + kRidge));
    }
    for (int power = kMaxOddWalks; power >= 0; --power) {
      const double next = 2 * now[power] - (power > 0 ? 4 * now[power - 1] : 0) - before[power];
      before[power] = now[power];
      now[power] = next;
    }
  }
  return filter;
}

/// Writes the entries of W, with 0 for a hidden link. A warp takes a row.
struct WeighEntries {
  static constexpr int kThreads = 32;

  LinkRows rows;
  GraphMeasures measures;
  float* weights = nullptr;  ///< [entries]

  CUGAT_PORTABLE Extent extent() const { return {rows.places}; }
  CUGAT_PORTABLE void visit(Index place, Turn turn) const {
    const Spectrum spectrum = *measures.spectrum;
    const float own = measures.nodes[place].degree + spectrum.shift;
    for (Index entry = rows.offsets[place] + turn.first; entry < rows.offsets[place + 1];
         entry += turn.stride) {
      const float other = measures.nodes[rows.neighbours[entry]].degree + spectrum.shift;
      weights[entry] = rows.shows(entry) ? 1.0F / (sqrtf(own * other) * spectrum.radius) : 0.0F;
    }
  }
};

struct ClearRows {
  static constexpr int kThreads = 32;

  Index rows = 0;
  Index columns = 0;
  float* values = nullptr;  ///< [rows, columns]

  CUGAT_PORTABLE Extent extent() const { return {rows}; }
  CUGAT_PORTABLE void visit(Index row, Turn turn) const {
    float* own = values + std::int64_t{row} * columns;
    for (Index at = turn.first; at < columns; at += turn.stride) own[at] = 0.0F;
  }
};

/// Copies each query's row of W into its column of the first matrix, which must be clear.
struct StartWalks {
  static constexpr int kThreads = 32;

  LinkRows rows;
  const float* weights = nullptr;
  const Index* queries = nullptr;  ///< [walks.queries] places.
  Walks walks;

  CUGAT_PORTABLE Extent extent() const { return {walks.queries}; }
  CUGAT_PORTABLE void visit(Index query, Turn turn) const {
    const Index place = queries[query];
    for (Index entry = rows.offsets[place] + turn.first; entry < rows.offsets[place + 1];
         entry += turn.stride) {
      walks.row(1, rows.neighbours[entry])[query] = weights[entry];
    }
  }
};

/// Scores every candidate cheaply, to choose those that the whole model will score:
///   score = sum over k of factors[k] x walks of k steps + popularity x its recent or all links
struct BlendWalks {
  static constexpr int kThreads = 32;

  Walks walks;
  GraphMeasures measures;
  float factors[kMaxWalkSteps + 1]{};
  float popularity = 0.0F;
  bool recent = false;
  Index first = 0;  ///< The place of the first candidate.
  Index candidates = 0;
  float* scores = nullptr;  ///< [candidates, walks.queries]

  /// What a candidate's walks are multiplied by. It restores some of the popularity that W divides
  /// out.
  CUGAT_PORTABLE float boost(Index place) const {
    return sqrtf(sqrtf(measures.nodes[place].degree + measures.spectrum->shift));
  }
  CUGAT_PORTABLE float floor(Index place) const {
    const NodeCounts& counts = measures.nodes[place];
    return popularity * (recent ? counts.recent[0] + counts.recent[1] + 0.25F * counts.recent[2]
                                : counts.degree);
  }

  CUGAT_PORTABLE Extent extent() const { return {candidates}; }
  CUGAT_PORTABLE void visit(Index candidate, Turn turn) const {
    const Index place = first + candidate;
    const float scale = boost(place), least = floor(place);
    for (Index query = turn.first; query < walks.queries; query += turn.stride) {
      float sum = 0.0F;
      for (Index step = 2; step <= walks.steps; ++step) {
        if (factors[step] != 0.0F) sum += factors[step] * walks.row(step, place)[query];
      }
      scores[std::int64_t{candidate} * walks.queries + query] = sum * scale + least;
    }
  }
};

}  // namespace cugat
