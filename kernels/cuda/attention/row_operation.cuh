// What the kernels of rows.cuh ask of an operation. An operation is a class, and each of its
// objects is one lane's view of `kPack` elements of one row.
#pragma once

#include <concepts>

#include "kernels/cuda/runtime/lanes.cuh"

namespace cugat::cuda {

/// `Args` is the kernel's argument. For map_rows the class also has `finish()`, which does its
/// work.
template <class Op>
concept RowOperation = requires(const typename Op::Args& args, Index row, const Lane& lane) {
  { Op::kPack } -> std::convertible_to<int>;
  Op(args, row, lane);
};

/// Optional: `finish` returns a Pack<kSums>. That is summed over the lanes of the head, and the
/// head's first lane is given the sums by `close`.
template <class Op>
concept SumsOverHead = requires(const typename Op::Args& args, Index row, const Lane& lane) {
  Op::close(args, row, lane, Pack<Op::kSums>{});
};

/// Optional, beside SumsOverHead: every active lane is then given the sums too, once for each
/// slice.
template <class Op>
concept RevisitsRow = requires(const typename Op::Args& args, Index row, const Lane& lane) {
  Op::revisit(args, row, lane, Pack<Op::kSums>{});
};

/// The State of an operation that only writes to edges, and so has no `finish`.
struct NoState {};

template <class Op>
concept Reduces = !std::same_as<typename Op::State, NoState>;

/// For reduce_rows, which folds a row's edges into a `State`.
template <class Op>
concept EdgeOperation =
    RowOperation<Op> &&
    requires(const Op& op, typename Op::State& state, Index neighbour, Index edge, bool valid) {
      // Does nothing but load, so that the loads of several edges can be in flight together.
      { op.load(neighbour, edge) } -> std::same_as<typename Op::Entry>;
      // Must leave the state as it is unless `valid`.
      op.add(state, op.load(neighbour, edge), valid);
    } && (!Reduces<Op> || requires(const Op& op, typename Op::State& state) {
      state.merge(state);  // Joins the states of two pieces of a row.
      op.finish(state);    // Writes the lane's results. Only active lanes call it.
    });

/// Optional: `kBatch`, the edges that a lane loads together. One that gathers several arrays for an
/// edge has as many loads in flight with fewer.
template <class Op>
CUGAT_PORTABLE constexpr int batch_of() {
  if constexpr (requires { Op::kBatch; }) {
    return Op::kBatch;
  } else {
    return kLoadsInFlight;
  }
}

/// Optional: `kShuffles`, if `add` or `preview` does. The whole warp then takes every turn, and a
/// lane group whose row has ended is given entries that are not valid.
template <class Op>
concept Shuffles = requires { requires Op::kShuffles; };

/// Optional: `Merging`, an operation with the same State and `finish`, whose kernel merges split
/// rows for both.
template <class Op>
struct MergingOf {
  using Type = Op;
};
template <class Op>
  requires requires { typename Op::Merging; }
struct MergingOf<Op> {
  using Type = typename Op::Merging;
};

/// Optional: `kAsync`, to have Entry::row copied from `rows()` by cp.async. See walk_variants.cuh.
template <class Op>
concept GathersAsync = requires { requires Op::kAsync; };

/// Optional: `drop` draws an entry's dropout. It is called only while `mask()` is active, so an
/// edge's number that only it uses is otherwise never loaded.
template <class Op>
concept DropsEntries = requires(const Op& op, typename Op::Entry& entry, Index edge) {
  { op.mask() } -> std::convertible_to<DropoutMask>;
  op.drop(entry, edge);
};

/// Optional: `preview` sees a whole batch of entries before any is added.
template <class Op>
concept PreviewsBatch =
    requires(const Op& op, typename Op::State& state, typename Op::Entry (&batch)[batch_of<Op>()]) {
      op.preview(state, batch);
    };

/// An optional hook with a wrong signature would be passed over in silence, so one that is named
/// at all must satisfy its concept.
template <class Op>
concept HooksAreWhole =
    (SumsOverHead<Op> || !(
                             requires { Op::kSums; } || requires { &Op::close; })) &&
    (DropsEntries<Op> || !(
                             requires { &Op::mask; } || requires { &Op::drop; })) &&
    (RevisitsRow<Op> || !requires { &Op::revisit; }) &&
    (PreviewsBatch<Op> || !requires { &Op::preview; });

}  // namespace cugat::cuda
