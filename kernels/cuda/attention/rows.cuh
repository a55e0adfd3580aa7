// The two kernels that most operations are an instance of: reduce_rows, which folds each row's
// edges into a state, and map_rows, which visits each row once.
// row_operation.cuh says what they ask of an operation.
#pragma once

#include <cstdint>

#include "kernels/cuda/attention/walk.cuh"
#include "kernels/cuda/runtime/kernel.cuh"
#include "kernels/cuda/runtime/merge.cuh"

namespace cugat::cuda {

/// Bounds the State of any operation whose lanes hold `pack` elements.
constexpr std::size_t max_state_bytes(int pack) { return (2 * pack + 3) * sizeof(float); }

template <class Op>
CUGAT_PORTABLE constexpr int sums_of() {
  if constexpr (SumsOverHead<Op>) {
    return Op::kSums;
  } else {
    return 0;
  }
}

/// Calls the operation's `finish` for each slice of a row. For one that SumsOverHead, it adds up
/// what they return and hands that to `close`.
template <class Op>
class HeadSums {
 public:
  template <class... State>
  __device__ __forceinline__ void finish(Op& op, const State&... state) {
    if constexpr (SumsOverHead<Op>) {
      sums_.add(op.finish(state...));
    } else {
      op.finish(state...);
    }
  }

  /// Every lane of the warp must call.
  __device__ __forceinline__ void close(const typename Op::Args& args, Index row,
                                        const Lanes& lanes, bool owner,
                                        int tile = static_cast<int>(blockIdx.y)) {
    if constexpr (SumsOverHead<Op>) {
      const Lane lane = lanes.lane(0, tile);
#pragma unroll
      for (int i = 0; i < kSums; ++i) sums_[i] = lane.head_sum(sums_[i]);
      if (owner && lane.leader) Op::close(args, row, lane, sums_);
    }
    if constexpr (RevisitsRow<Op>) {
      for (int slice = 0; owner && slice < lanes.slices; ++slice) {
        const Lane lane = lanes.lane(slice, tile);
        if (lane.active) Op::revisit(args, row, lane, sums_);
      }
    }
  }

 private:
  static constexpr int kSums = sums_of<Op>();
  Pack<(kSums > 0 ? kSums : 1)> sums_{};
};

/// Left to itself, ptxas spills to fit more blocks on an SM. An operation may name its own number.
template <class Op>
inline constexpr int kResidentWalkers = sizeof(typename Op::Entry) <= 32 && Op::kPack <= 4 ? 3 : 2;
template <class Op>
  requires requires { Op::kResidentBlocks; }
inline constexpr int kResidentWalkers<Op> = Op::kResidentBlocks;

/// A lane group's share of a work list. The first blocks take one chunk of a long row each, their
/// lane groups striding through it. The rest take a short row for each lane group.
struct Share {
  bool whole_block;
  bool block_has_work;
  bool has_work;
  bool has_successor;    ///< Whether there is a short row kPrefetchedRows after this one.
  const WorkItem* item;  ///< Safe to read even without work.

  static std::int64_t blocks(const WorkList& work, const Lanes& lanes, int block_threads) {
    return std::int64_t{work.chunks} + ceil_div(work.packed, block_threads / lanes.group_lanes());
  }

  __device__ __forceinline__ Share(const WorkList& work, const Lanes& lanes, unsigned block)
      : whole_block(block < static_cast<unsigned>(work.chunks)) {
    const Index packed = work.bounded(work.packed).computed();
    const std::int64_t first_row = (std::int64_t{block} - work.chunks) * lanes.groups();
    const std::int64_t packed_row = first_row + lanes.group();
    block_has_work = first_row < packed;
    has_work = whole_block || packed_row < packed;
    has_successor = !whole_block && packed_row + kPrefetchedRows < packed;
    if (!whole_block && packed_row + 2 * std::int64_t{kPrefetchedRows} < packed)
      prefetch(work.items + work.chunks + packed_row + 2 * std::int64_t{kPrefetchedRows});
    item = work.items + (whole_block ? block : work.chunks + (has_work ? packed_row : 0));
  }

  /// Reads this share's item, and prefetches the first neighbours of its successor. The constructor
  /// prefetches the item of the row after that. So a short row finds its item and its neighbours in
  /// L2, and waits for memory only when it gathers.
  __device__ __forceinline__ WorkItem read(const Rows& rows) const {
    const WorkItem own = *item, successor = item[has_successor ? kPrefetchedRows : 0];
    if (has_successor && successor.begin < successor.end)
      prefetch(rows.neighbours + successor.begin);
    return own;
  }

  __device__ __forceinline__ Entries entries(const WorkItem& of, const Lanes& lanes) const {
    return {static_cast<unsigned>(of.begin) + (whole_block ? lanes.group() : 0),
            static_cast<unsigned>(has_work ? of.end : 0),
            static_cast<unsigned>(whole_block ? lanes.groups() : 1)};
  }
};

template <EdgeOperation Op>
struct ReduceRows {
  static_assert(sizeof(typename Op::State) <= max_state_bytes(Op::kPack) && HooksAreWhole<Op>);
  static constexpr int kResidentBlocks = kResidentWalkers<Op>;
  static constexpr bool kServesMany = Op::kPack == 4 && ServesMany<Op>;

  Grid grid;
  typename Op::Args args;
  Rows rows;
  Lanes lanes;
  typename Op::State* partials;  ///< [work.partials, lanes.row_lanes()]

  /// The partials go in the workspace.
  static ReduceRows of(const Context& context, const Rows& rows, Index heads, Index width,
                       const typename Op::Args& args) {
    const Lanes lanes(heads, width, Op::kPack);
    return {Grid::of(Share::blocks(rows.work, lanes, rows.work.block_threads), 1, lanes.tiles),
            args, rows, lanes, reinterpret_cast<typename Op::State*>(context.workspace)};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const Share share(rows.work, lanes, block);
    if (!share.block_has_work) return;
    const bool holds_result = share.whole_block ? lanes.group() == 0 : share.has_work;

    HeadSums<Op> sums;
    for (int slice = 0;; ++slice) {
      // Read for each slice, or the compiler would keep every address made from it in registers.
      const WorkItem item = share.read(rows);
      if (share.whole_block && item.partial == WorkItem::kIdle) return;
      const bool owner = holds_result && item.partial == WorkItem::kWholeRow;
      const Lane lane = lanes.lane(slice);
      // The walk comes first, so that its loads overlap those of the operation's constructor.
      Walk<Op> walk(rows, share.entries(item, lanes));
      Op op(args, item.row, lane);
      auto state = walk.fold(op);
      if constexpr (Reduces<Op>) {
        if (share.whole_block) merge_block(state, lanes.group_lanes());
        if (owner) {
          if (lane.active) sums.finish(op, state);
        } else if (holds_result && item.partial >= 0) {
          partials[item.partial * lanes.row_lanes() + lanes.row_lane(slice)] = state;
        }
      }
      if (slice == lanes.slices - 1) return sums.close(args, item.row, lanes, owner);
    }
  }
};

/// A block merges the partial states of one split row, and finishes it.
template <class Op>
struct MergeRows {
  static constexpr bool kServesMany = Op::kPack == 4 && ServesMany<Op>;

  Grid grid;
  ReduceRows<Op> walk;

  __device__ __forceinline__ void operator()(unsigned block) const {
    const WorkList& work = walk.rows.work;
    const Lanes& lanes = walk.lanes;
    const WorkItem item = work.items[std::int64_t{work.chunks} + work.packed + block];
    if (item.partial == WorkItem::kIdle) return;
    const bool owner = lanes.group() == 0;
    HeadSums<Op> sums;
    for (int slice = 0; slice < lanes.slices; ++slice) {
      typename Op::State state{};
      for (Index partial = item.begin + lanes.group(); partial < item.end;
           partial += lanes.groups()) {
        state.merge(walk.partials[partial * lanes.row_lanes() + lanes.row_lane(slice)]);
      }
      merge_block(state, lanes.group_lanes());
      const Lane lane = lanes.lane(slice);
      if (owner && lane.active) {
        Op op(walk.args, item.row, lane);
        sums.finish(op, state);
      }
    }
    sums.close(walk.args, item.row, lanes, owner);
  }
};

/// To follow the launch of `walk`. It launches nothing unless the plan has split a row.
template <class Op>
void merge_split_rows(const Context& context, const ReduceRows<Op>& walk) {
  const WorkList& work = walk.rows.work;
  if constexpr (Reduces<Op>) {
    using Merging = typename MergingOf<Op>::Type;
    static_assert(sizeof(typename Merging::State) == sizeof(typename Op::State));
    const auto same =
        ReduceRows<Merging>::of(context, walk.rows, walk.lanes.heads, walk.lanes.width, walk.args);
    launch(context, MergeRows<Merging>{Grid::of(work.split_rows, 1, walk.lanes.tiles), same},
           work.block_threads);
  }
}

template <EdgeOperation Op>
void reduce_rows(const Context& context, const Rows& rows, Index heads, Index width,
                 const typename Op::Args& args) {
  const auto walk = ReduceRows<Op>::of(context, rows, heads, width, args);
  launch(context, walk, rows.work.block_threads);
  merge_split_rows(context, walk);
}

template <RowOperation Op>
struct MapRows {
  static_assert(HooksAreWhole<Op>);
  static constexpr bool kServesMany = Op::kPack == 4 && ServesMany<Op>;

  Grid grid;
  typename Op::Args args;
  RowCount rows;
  Lanes lanes;

  static MapRows of(RowCount rows, Index heads, Index width, const typename Op::Args& args) {
    const Lanes lanes(heads, width, Op::kPack);
    return {Grid::of(rows, kMaxBlockThreads / lanes.group_lanes(), lanes.tiles), args, rows, lanes};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const std::int64_t row = element_index(block) >> lanes.group_shift;
    visit(static_cast<Index>(row), row < rows.computed(), static_cast<int>(blockIdx.y));
  }

  /// For a block of another kernel, which has just written what these rows read.
  __device__ __forceinline__ void continue_with(Index first, Index count) const {
    const Index end = smaller(first + count, rows.computed());
    if (first >= end) return;
    __syncthreads();
    for (int tile = 0; tile < lanes.tiles; ++tile) {
      for (Index start = first; start < end; start += lanes.groups()) {
        visit(start + lanes.group(), start + lanes.group() < end, tile);
      }
    }
  }

 private:
  __device__ __forceinline__ void visit(Index row, bool owner, int tile) const {
    HeadSums<Op> sums;
    for (int slice = 0; slice < lanes.slices; ++slice) {
      const Lane lane = lanes.lane(slice, tile);
      if (owner && lane.active) {
        Op op(args, row, lane);
        sums.finish(op);
      }
    }
    sums.close(args, row, lanes, owner, tile);
  }
};

template <RowOperation Op>
void map_rows(const Context& context, RowCount rows, Index heads, Index width,
              const typename Op::Args& args) {
  launch(context, MapRows<Op>::of(rows, heads, width, args));
}

}  // namespace cugat::cuda
