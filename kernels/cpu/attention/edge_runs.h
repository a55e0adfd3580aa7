// A row's edges, a few dozen at a time. A kernel takes a run's logits, then its weights, then its
// sums, each in a short loop. One loop that did it all would wait for every exp, and spill its
// sums.
#pragma once

#include "kernels/cpu/runtime/prefetch.h"

namespace cugat::cpu::CUGAT_ISA {

/// What is known of this many edges fits on the stack, and their rows in the first cache.
inline constexpr Index kRunEdges = 32;

struct EdgeEnds {
  Index target;
  Index source;
  Index edge;
};

/// Consecutive entries of one row. A row without edges is one empty run.
struct EdgeRun {
  const Rows& rows;
  Index row;
  Index begin;
  Index size;
  bool first;
  bool last;
  const Index* ahead = upcoming(rows, begin, size);  ///< Whose rows to prefetch.

  CUGAT_PORTABLE Index edge(Index i) const { return rows.edge(begin + i); }
  /// Of a run of the incoming edges, and of the outgoing ones.
  CUGAT_PORTABLE EdgeEnds into(Index i) const { return {row, rows.neighbours[begin + i], edge(i)}; }
  CUGAT_PORTABLE EdgeEnds from(Index i) const { return {rows.neighbours[begin + i], row, edge(i)}; }

  /// Adds the run's sums to the row `totals`, which the first run overwrites.
  template <class S>
  CUGAT_PORTABLE void add_to(const S& strip, float* totals, const ValuesOf<S>& sums) const {
    strip.store(totals, 0, first ? sums : sums + strip.load(totals));
  }

  /// Sums the neighbours' rows of `array` in kSums ways: `weights[k]` has a vector of heads for
  /// each entry. A loop takes as many columns as leave its sums in registers, and prefetches those
  /// same columns, so that requests to memory flow evenly and the arithmetic hides them.
  template <int kSums, class S>
  CUGAT_PORTABLE void weighted_sums(const S& strip, const void* array,
                                    const Floats (*weights)[kRunEdges],
                                    ValuesOf<S> (&sums)[kSums]) const {
    constexpr int kVectors = ValuesOf<S>::kVectors, kAtOnce = smaller(kVectors, 8 / kSums);
    const Index* neighbours = rows.neighbours + begin;
#pragma GCC unroll 2
    for (int from = 0; from < kVectors; from += kAtOnce) {
      Block<kAtOnce> part[kSums]{};
      for (std::int64_t i = 0; i < size; ++i) {
        prefetch(strip, array, ahead[i], from, from + kAtOnce);
        const float* first_column = strip.address(array, neighbours[i]);
#pragma GCC unroll 8
        for (int v = 0; v < kAtOnce; ++v) {
          const Floats value = strip.load_vector(first_column, from + v);
#pragma GCC unroll 2
          for (int k = 0; k < kSums; ++k)
            part[k][v] += value * strip.spread_vector(weights[k] + i, from + v);
        }
      }
#pragma GCC unroll 8
      for (int at = 0; at < kSums * kAtOnce; ++at)
        sums[at / kAtOnce][from + at % kAtOnce] = part[at / kAtOnce][at % kAtOnce];
    }
  }
};

template <class Function>
CUGAT_PORTABLE void for_each_run(const Rows& rows, const WorkItem& item, Function function) {
  for (Index begin = item.begin;; begin += kRunEdges) {
    const Index left = item.end - begin;
    function(EdgeRun{rows, item.row, begin, smaller(left, kRunEdges), begin == item.begin,
                     left <= kRunEdges});
    if (left <= kRunEdges) return;
  }
}

/// Calls weigh(run, weights) for each run of the items that are not split, and later
/// sum(item, run, weights). Weighing a short run is one long chain of dependent instructions, so
/// several runs are weighed before any is summed, and their chains overlap.
template <class Weights, class Weigh, class Sum>
CUGAT_PORTABLE void weigh_then_sum(const Rows& rows, const WorkItem* item, const WorkItem* end,
                                   Weigh weigh, Sum sum) {
  constexpr int kMostRuns = 6;
  struct Weighed {
    const WorkItem* item;
    Index begin, size;
    const Index* ahead;
    Weights weights;
  } runs[kMostRuns];
  const auto run_of = [&](const Weighed& run) CUGAT_INLINED {
    return EdgeRun{rows,
                   run.item->row,
                   run.begin,
                   run.size,
                   run.begin == run.item->begin,
                   run.begin + run.size == run.item->end,
                   run.ahead};
  };
  for (Index done = 0; item < end;) {
    Weighed* last = runs;
    for (Index edges = 0; item < end && last < runs + kMostRuns && edges < kRunEdges;) {
      if (!is_split(*item)) {
        Weighed& run = *last++;
        run.item = item;
        run.begin = item->begin + done;
        run.size = smaller(item->end - run.begin, kRunEdges);
        run.ahead = upcoming(rows, run.begin, run.size);
        weigh(run_of(run), run.weights);
        edges += run.size;
        done += run.size;
        if (item->begin + done < item->end) break;
      }
      ++item;
      done = 0;
    }
    for (const Weighed* run = runs; run < last; ++run) sum(*run->item, run_of(*run), run->weights);
  }
}

}  // namespace cugat::cpu::CUGAT_ISA
