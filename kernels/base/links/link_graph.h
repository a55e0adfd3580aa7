// The graph in which the ranker of links counts and walks, and what it measures of that graph once
// a step has hidden some links. docs/links.md has the model.
//
// The graph numbers its nodes by *places*: in a two-sided graph the sources come first.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/base/batching/links.h"

namespace cugat {

/// Bits that describe an entry of a row.
enum EntryRole : std::uint8_t {
  kReserved = 1,  ///< See LinkRows::group.
  kOutward = 2,   ///< The link may run from the row's node to the neighbour.
  kInward = 4,
};

/// Every link in the rows of both its ends, whichever way it runs.
struct LinkRows {
  Index places = 0;
  Index first_target = 0;  ///< 0 unless the graph is two-sided.
  const Index* offsets = nullptr;
  const Index* neighbours = nullptr;  ///< Rising within a row.
  HiddenLinks hidden;                 ///< Its links are the groups.
  /// Training takes links in groups of this many. The scorer learns from the first of each, which
  /// is *reserved*, and the vectors from the rest. So the scorer sees what the vectors are worth on
  /// a link that they have not memorised. With groups of one, both learn from every link.
  Index group = 1;

  CUGAT_PORTABLE bool two_sided() const { return first_target > 0; }
  CUGAT_PORTABLE Index length(Index place) const { return offsets[place + 1] - offsets[place]; }
  CUGAT_PORTABLE bool shows(Index entry) const { return !hidden.active() || !hidden.hides(entry); }
  /// The entry of `other` in the row of `place`, or -1.
  CUGAT_PORTABLE Index find(Index place, Index other) const {
    const Index end = offsets[place + 1],
                at = first_at_least(neighbours, offsets[place], end, other);
    return at < end && neighbours[at] == other ? at : -1;
  }
};

/// How many of a step's links end at each place, by kind. The counts come from sorting their keys.
struct StepEnds {
  static constexpr Index kKinds = 4;

  const Index* offsets = nullptr;  ///< [places x kKinds + 1]; null outside training.

  /// `end` is 0 for a link's source, and 1 for its target.
  CUGAT_PORTABLE static Index key(Index place, bool reserved, Index end) {
    return place * kKinds + (reserved ? 2 : 0) + end;
  }
  CUGAT_PORTABLE Index count(Index place, bool reserved, Index end) const {
    return offsets[key(place, reserved, end) + 1] - offsets[key(place, reserved, end)];
  }
  CUGAT_PORTABLE Index all(Index place) const {
    return offsets != nullptr ? offsets[key(place + 1, false, 0)] - offsets[key(place, false, 0)]
                              : 0;
  }
};

/// The order in time of the links, if they have times.
struct LinkAges {
  Index links = 0;
  const Index* positions = nullptr;     ///< [entries]: of each row's links in that order, rising.
  const Index* first_of_tie = nullptr;  ///< [links]: the first position with the same time.
};

inline constexpr int kRecentSpans = 3;

/// Of the links that a step leaves visible.
struct NodeCounts {
  float degree;
  float rarity;  ///< Adamic and Adar's 1 / log(degree).
  /// Its links among the newest 1/100, 1/20 and 1/5 of all.
  float recent[kRecentSpans];
};

/// Walks follow the matrix W = (D + shift)^-1/2 A (D + shift)^-1/2 / radius. The shift keeps a
/// node of one or two links from dominating its neighbours' walks. In a random graph with these
/// degrees, W has the eigenvalue 1, and its eigenvector is `leading`.
struct Spectrum {
  float ends;   ///< The sum of the degrees.
  float shift;  ///< The mean degree of the nodes that have a link.
  float radius;
  float norm;  ///< The squared length of `leading`; of two sides, the geometric mean.

  CUGAT_PORTABLE float leading(float degree) const {
    return larger(degree, 1.0F) / sqrtf(degree + shift);
  }
};

/// Where the two operations below leave their results.
struct GraphMeasures {
  NodeCounts* nodes = nullptr;  ///< [places]
  Spectrum* spectrum = nullptr;
};

struct TwoSums {
  double first = 0.0, second = 0.0;

  CUGAT_PORTABLE void merge(const TwoSums& other) {
    first += other.first;
    second += other.second;
  }
};

/// Counts each node's visible links without reading its row, so a hub costs no more than a leaf.
struct CountLinks {
  static constexpr bool kUsesWorkspace = true;
  using Totals = TwoSums;

  LinkRows rows;
  StepEnds step;
  LinkAges ages;
  GraphMeasures measures;

  CUGAT_PORTABLE Index visits() const { return rows.places; }

  CUGAT_PORTABLE TwoSums visit(Index place) const {
    NodeCounts counts{static_cast<float>(rows.length(place) - step.all(place)), 0.0F, {}};
    if (ages.positions != nullptr) {
      const Index now = rows.hidden.active() ? rows.hidden.range->first * rows.group : ages.links;
      const Index begin = rows.offsets[place];
      const Index end = first_at_least(ages.positions, begin, rows.offsets[place + 1], now);
      const auto among_newest = [&](Index parts) __attribute__((always_inline)) {
        const Index oldest = now > 0 ? ages.first_of_tie[now - ceil_div(now, parts)] : 0;
        return static_cast<float>(end - first_at_least(ages.positions, begin, end, oldest));
      };
      counts = {static_cast<float>(end - begin),
                0.0F,
                {among_newest(100), among_newest(20), among_newest(5)}};
    }
    counts.rarity = 1.0F / logf(larger(counts.degree, 2.0F));
    measures.nodes[place] = counts;
    return {counts.degree, counts.degree > 0 ? 1.0 : 0.0};
  }

  CUGAT_PORTABLE void finish(const TwoSums& sums) const {
    measures.spectrum->ends = static_cast<float>(sums.first);
    measures.spectrum->shift =
        sums.second > 0 ? static_cast<float>(sums.first / sums.second) : 1.0F;
  }
};

/// Completes the Spectrum, after CountLinks.
struct MeasureSpectrum {
  static constexpr bool kUsesWorkspace = true;
  using Totals = TwoSums;

  LinkRows rows;
  GraphMeasures measures;

  CUGAT_PORTABLE Index visits() const { return rows.places; }

  CUGAT_PORTABLE TwoSums visit(Index place) const {
    const float degree = measures.nodes[place].degree;
    const double square = degree * degree / (degree + measures.spectrum->shift);
    return place < rows.first_target ? TwoSums{square, 0.0} : TwoSums{0.0, square};
  }

  CUGAT_PORTABLE void finish(const TwoSums& sides) const {
    Spectrum& spectrum = *measures.spectrum;
    const auto sources = static_cast<float>(sides.first),
               targets = static_cast<float>(sides.second);
    const float norm = rows.two_sided() ? sqrtf(sources * targets) : targets;
    spectrum.norm = norm > 0 ? norm : 1.0F;
    spectrum.radius = norm > 0 ? norm / spectrum.ends * (rows.two_sided() ? 2.0F : 1.0F) : 1.0F;
  }
};

}  // namespace cugat
