// How a batch of related tables is laid out, so that one row walk serves every relation.
//
// The batch's rows come in *sets* of one table each. A *bundle* is the edges of one direction of a
// relation from one set into another. It has a *slot* for each row of either set, and the walk's
// graph joins source slots to target slots. So each direction gets a softmax of its own.
#pragma once

#include "kernels/base/attention/graph_ops.h"
#include "kernels/base/tables/grouped.h"

namespace cugat {

struct BatchSet {
  Index first_row = 0;
  Index per_seed = 1;                      ///< Its rows in one tree. Those of a tree are together.
  Index first_bundle = 0, end_bundle = 0;  ///< Those into it.
  Index first_direction = 0, end_direction = 0;  ///< Those into its table.
  std::int64_t features = 0, context = 0;        ///< Where its two matrices of inputs start.
  Index feature_columns = 0, context_columns = 0;
  bool dated = false;
};

struct Bundle {
  Index first_target = 0, first_source = 0;  ///< Slots.
  Index target_set = 0;
  Index direction = 0;
  Index fanout = 1;  ///< In a tree, the source slots of each target slot.
};

/// The sets and the bundles, in the order of their hops, so that a layer's are the first of them.
struct BatchSlots {
  const BatchSet* sets = nullptr;
  const Bundle* bundles = nullptr;
  Index set_count = 0, bundle_count = 0;

  CUGAT_PORTABLE const BatchSet& set_of(Index row) const {
    return record_holding(sets, set_count, &BatchSet::first_row, row);
  }

  /// Calls `function` with each target slot of a row.
  template <class Function>
  CUGAT_PORTABLE void for_each_slot(Index row, const Function& function) const {
    const BatchSet& set = set_of(row);
    for (Index bundle = set.first_bundle; bundle < set.end_bundle; ++bundle)
      function(bundles[bundle].first_target + (row - set.first_row));
  }
};

/// Adds to each row what its directions have gathered, and applies the epilogue.
struct SumSlots {
  BatchSlots slots;
  Index rows = 0, columns = 0;
  const float* gathered = nullptr;  ///< [target slots, columns]
  Epilogue epilogue;                ///< On entry, its `activated` holds each row's own path.
};

/// Undoes the epilogue, and copies each row's gradient to its slots.
struct SumSlotsBackward {
  BatchSlots slots;
  Index rows = 0, columns = 0;
  float* grad_gathered = nullptr;  ///< [target slots, columns]
  Epilogue epilogue;
};

}  // namespace cugat
