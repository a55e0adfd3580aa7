// A row's edges, a few dozen at a time. A kernel takes a run's logits, then its weights, then its
// sums, each in a short loop. One loop that did it all would wait for every exp, and spill its
// sums.
#pragma once

#include "kernels/cpu/rows.h"

namespace cugat::cpu::CUGAT_ISA {

/// What is known of this many edges fits on the stack, and their rows in the first cache.
inline constexpr Index kRunEdges = 64;

struct EdgeEnds {
  Index target;
  Index source;
  Index edge;
};

/// Consecutive entries of one row. A row without edges is one empty run.
struct Run {
  const Rows& rows;
  Index row;
  Index begin;
  Index size;
  bool first;
  bool last;

  CUGAT_PORTABLE Index edge(Index i) const { return rows.edge(begin + i); }
  /// Of a run of the incoming edges, and of the outgoing ones.
  CUGAT_PORTABLE EdgeEnds into(Index i) const { return {row, rows.neighbours[begin + i], edge(i)}; }
  CUGAT_PORTABLE EdgeEnds from(Index i) const { return {rows.neighbours[begin + i], row, edge(i)}; }
  CUGAT_PORTABLE Index upcoming_neighbour(Index i) const { return upcoming(rows, begin + i); }

  /// Adds the run's sums to its row of `array`, which the first run overwrites.
  template <class S>
  CUGAT_PORTABLE void add_to(const S& strip, void* array, const ValuesOf<S>& sums) const {
    strip.store(array, row, first ? sums : sums + strip.load(array, row));
  }

  /// The neighbours' rows of `array`, each times its entry's weight for every head.
  template <class S>
  CUGAT_PORTABLE ValuesOf<S> weighted_sum(const S& strip, const void* array,
                                          const Floats* weights) const {
    ValuesOf<S> sum{};
    for (Index i = 0; i < size; ++i)
      sum += strip.load(array, rows.neighbours[begin + i]) * strip.spread_from(weights + i);
    return sum;
  }
};

template <class Function>
CUGAT_PORTABLE void for_each_run(const Rows& rows, const WorkItem& item, Function function) {
  for (Index begin = item.begin;; begin += kRunEdges) {
    const Index left = item.end - begin;
    function(Run{rows, item.row, begin, smaller(left, kRunEdges), begin == item.begin,
                 left <= kRunEdges});
    if (left <= kRunEdges) return;
  }
}

}  // namespace cugat::cpu::CUGAT_ISA
