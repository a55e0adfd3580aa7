// An epoch of many steps: which nodes, graphs or links each step takes. The step's number is in
// device memory, so one recorded step serves them all.
#pragma once

#include <cmath>

#include "kernels/base/batching/draws.h"
#include "kernels/base/runtime/extent.h"
#include "kernels/base/training/schedule.h"

namespace cugat {

/// One batch's items: positions [first, first + count) of the epoch's order.
struct BatchRange {
  std::uint64_t order_seed;
  std::uint64_t seed;  ///< For the step's other draws.
  Index first;
  Index count;
};

/// Which step a batch is for, counted from the run's state.
enum class BatchFor { this_step, next_step, next_epoch };

/// The order in which an epoch takes its items, and its division into batches. Batches differ by
/// one item at most, so their losses can be divided by the same number.
struct BatchOrder {
  const RunState* state = nullptr;
  Index items = 0;
  Index taken = 0;  ///< How many of them an epoch takes.
  Index steps = 1;
  bool shuffled = false;  ///< If not, the order and all draws are the same in every epoch and run.
  BatchFor when = BatchFor::this_step;
  BatchRange* range = nullptr;  ///< Where the operation that picks leaves `current()`.
  /// If not 0, the items are in order of time. A step then draws a moment in the last two thirds of
  /// them, and spreads its items evenly over the next `window`, which is at least capacity().
  Index window = 0;

  CUGAT_PORTABLE Index capacity() const { return ceil_div(taken, steps); }

  CUGAT_PORTABLE BatchRange current() const {
    const bool next_epoch = when == BatchFor::next_epoch;
    const std::int64_t step =
        next_epoch ? 0 : (state->step + (when == BatchFor::next_step ? 1 : 0)) % steps;
    const std::int32_t epoch = state->epoch + (next_epoch ? 1 : 0);
    const auto first = static_cast<Index>(taken * step / steps);
    const std::uint64_t seed = shuffled ? split_mix(split_mix(state->seed, 1), epoch) : 0;
    BatchRange batch{seed, split_mix(seed, step), first,
                     static_cast<Index>(taken * (step + 1) / steps) - first};
    if (window > 0) {
      const Index latest = items - window, earliest = latest / 3;
      batch.first = earliest + draw_below(split_mix(~seed, step), latest - earliest + 1);
    }
    return batch;
  }

  CUGAT_PORTABLE Index item(const BatchRange& of, Index slot) const {
    if (window > 0) return of.first + static_cast<Index>(std::int64_t{slot} * window / of.count);
    return shuffled ? Shuffle(of.order_seed, items).item_at(of.first + slot) : of.first + slot;
  }
};

/// Copies a batch's items and their labels. A slot past its range gets item 0, with no label.
struct PickItems {
  BatchOrder order;
  Index width = 1;
  const Index* items = nullptr;  ///< [order.items, width]: a node, a graph, or a pair of nodes.
  Index* chosen = nullptr;       ///< [capacity, width]
  Index outputs = 0;
  const Index* labels = nullptr;   ///< [order.items], optional.
  const float* targets = nullptr;  ///< [order.items, outputs], optional.
  Index* chosen_labels = nullptr;
  float* chosen_targets = nullptr;

  CUGAT_PORTABLE Extent extent() const { return {order.capacity()}; }
  CUGAT_PORTABLE void once() const { *order.range = order.current(); }

  CUGAT_PORTABLE void visit(Index index) const {
    const BatchRange range = order.current();
    const bool live = index < range.count;
    const std::int64_t slot = index;
    const std::int64_t item = live ? order.item(range, index) : 0;
    for (Index at = 0; at < width; ++at) chosen[slot * width + at] = items[item * width + at];
    if (labels != nullptr) chosen_labels[slot] = live ? labels[item] : -1;
    for (Index at = 0; targets != nullptr && at < outputs; ++at) {
      chosen_targets[slot * outputs + at] = live ? targets[item * outputs + at] : NAN;
    }
  }
};

/// Counts a step. After the last of `steps` comes step 0.
struct NextStep {
  RunState* state = nullptr;
  Index steps = 1;

  CUGAT_PORTABLE static Extent extent() { return {1}; }
  CUGAT_PORTABLE void visit(Index /*index*/) const { state->move_to((state->step + 1) % steps); }
};

}  // namespace cugat
