// Each query's best candidates, by a heap. Of n scores in random order about K log(n / K) ever
// enter it, so the time goes into comparing a vector of queries' scores with their worst picks.
#include "kernels/cpu/runtime/for_each.h"
#include "kernels/cpu/runtime/simd.h"
#include "kernels/cpu/training/sum_visits.h"

namespace cugat::cpu::CUGAT_ISA {
namespace {

/// The best picks so far, with the worst of them first. It lies in one column of two matrices.
class PickHeap {
 public:
  CUGAT_PORTABLE PickHeap(Index size, Index queries, Index* places, float* scores)
      : size_(size), queries_(queries), places_(places), scores_(scores) {}

  CUGAT_PORTABLE void clear() const {
    for (Index slot = 0; slot < size_; ++slot) put(slot, {-INFINITY, -1});
  }
  CUGAT_PORTABLE void offer(const Pick& pick) const {
    if (pick.precedes(get(0))) sink(pick, size_);
  }
  /// Leaves the best first, and so no heap.
  CUGAT_PORTABLE void sort() const {
    for (Index last = size_ - 1; last > 0; --last) {
      const Pick moved = get(last);
      put(last, get(0));
      sink(moved, last);
    }
  }

 private:
  CUGAT_PORTABLE Pick get(std::int64_t slot) const {
    return {scores_[slot * queries_], places_[slot * queries_]};
  }
  CUGAT_PORTABLE void put(std::int64_t slot, const Pick& pick) const {
    scores_[slot * queries_] = pick.score;
    places_[slot * queries_] = pick.place;
  }
  /// Puts `pick` in place of the worst of the first `size`.
  CUGAT_PORTABLE void sink(const Pick& pick, Index size) const {
    Index slot = 0;
    for (Index child = 1; child < size; slot = child, child = 2 * child + 1) {
      if (child + 1 < size && get(child).precedes(get(child + 1))) ++child;
      if (!pick.precedes(get(child))) break;
      put(slot, get(child));
    }
    put(slot, pick);
  }

  Index size_, queries_;
  Index* places_;
  float* scores_;
};

}  // namespace

template <>
void run(const Context& context, const StrikeOut& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const PickBest& picked) {
  for_each_range(context, picked.scores.queries, kLanes, [&](Index begin, Index end) {
    const PickBest op = picked;
    const auto heap = [&](Index query) CUGAT_INLINED {
      return PickHeap(op.count, op.scores.queries, op.picks + query, op.picked_scores + query);
    };
    Ints firsts{}, ends{};
    Index first = op.scores.first + op.scores.candidates, last = 0;
    for (Index query = begin; query < end; ++query) {
      heap(query).clear();
      firsts[query - begin] = op.ranges[2 * std::int64_t{query}];
      ends[query - begin] = op.ranges[2 * std::int64_t{query} + 1];
      if (firsts[query - begin] == ends[query - begin]) continue;
      first = smaller<Index>(first, firsts[query - begin]);
      last = larger<Index>(last, ends[query - begin]);
    }
    const Part part(end - begin);
    for (Index place = first; place < last; ++place) {
      const Floats scores = part.load(&op.scores.at(place, begin));
      unsigned lanes = true_lanes((scores > part.load(op.picked_scores + begin)) &
                                  (firsts <= place) & (ends > place));
      for (lanes = lanes != 0 && op.admits(place) ? lanes : 0; lanes != 0; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        heap(begin + lane).offer({scores[lane], place});
      }
    }
  });
}

template <>
void run(const Context& context, const SortPicks& sorted) {
  for_each_range(context, sorted.queries, 16, [&](Index begin, Index end) {
    const SortPicks op = sorted;
    for (Index query = begin; query < end; ++query) {
      const PickHeap heap(op.top, op.queries, op.lists + query, op.list_scores + query);
      heap.clear();
      for (Index slot = 0; slot < op.count; ++slot) heap.offer(op.pick(slot, query));
      heap.sort();
    }
  });
}

template <>
std::size_t workspace_bytes(const JudgeLists& /*op*/) {
  return kSumVisitsBytes<JudgeLists>;
}

template <>
void run(const Context& context, const JudgeLists& op) {
  sum_visits(context, op);
}

}  // namespace cugat::cpu::CUGAT_ISA
