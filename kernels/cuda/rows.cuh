// The two kernels that most operations are an instance of: reduce_rows, which folds each row's
// edges into a state, and map_rows, which visits each row once.
// row_operation.cuh says what they ask of an operation.
#pragma once

#include <cstdint>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/merge.cuh"
#include "kernels/cuda/walk.cuh"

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
  __device__ __forceinline__ void close(const typename Op::Args& args, Index row, const Lane& lane,
                                        bool owner) {
    if constexpr (SumsOverHead<Op>) {
#pragma unroll
      for (int i = 0; i < kSums; ++i) sums_[i] = lane.head_sum(sums_[i]);
      if (owner && lane.leader) Op::close(args, row, lane, sums_);
    }
  }

 private:
  static constexpr int kSums = sums_of<Op>();
  Pack<(kSums > 0 ? kSums : 1)> sums_{};
};

/// The blocks that an SM must fit, which allows a thread 80 or 128 registers. Left to itself, ptxas
/// spills to fit more. An operation may name its own number.
template <class Op>
inline constexpr int kResidentBlocks = sizeof(typename Op::Entry) <= 32 && Op::kPack <= 4 ? 3 : 2;
template <class Op>
  requires requires { Op::kResidentBlocks; }
inline constexpr int kResidentBlocks<Op> = Op::kResidentBlocks;

/// A lane group's share of a work list. The first blocks take one chunk of a long row each, their
/// lane groups striding through it. The rest take a short row for each lane group.
struct Share {
  bool whole_block;
  bool has_work;
  const WorkItem* item;  ///< Safe to read even without work.

  static std::int64_t blocks(const WorkList& work, const Lanes& lanes, int block_threads) {
    return std::int64_t{work.chunks} + ceil_div(work.packed, block_threads / lanes.group_lanes());
  }

  __device__ __forceinline__ Share(const WorkList& work, const Lanes& lanes, unsigned block)
      : whole_block(block < static_cast<unsigned>(work.chunks)) {
    const std::int64_t packed_row =
        (std::int64_t{block} - work.chunks) * lanes.groups() + lanes.group();
    has_work = whole_block || packed_row < work.packed;
    item = work.items + (whole_block ? block : work.chunks + (has_work ? packed_row : 0));
  }

  __device__ __forceinline__ Entries entries(const WorkItem& of, const Lanes& lanes) const {
    return {static_cast<unsigned>(of.begin) + (whole_block ? lanes.group() : 0),
            static_cast<unsigned>(has_work ? of.end : 0),
            static_cast<unsigned>(whole_block ? lanes.groups() : 1)};
  }
};

/// partials: [work.partials, lanes.row_lanes()]
template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads, kResidentBlocks<Op>)
    reduce_rows_kernel(const __grid_constant__ typename Op::Args args, const Rows rows,
                       const Lanes lanes, typename Op::State* partials) {
  const Share share(rows.work, lanes, blockIdx.x);
  const bool holds_result = share.whole_block ? lanes.group() == 0 : share.has_work;

  HeadSums<Op> sums;
  for (int slice = 0;; ++slice) {
    // Read for each slice, or the compiler would keep every address made from it in registers.
    const WorkItem item = *share.item;
    if (share.whole_block && item.partial == WorkItem::kIdle) return;
    const bool owner = holds_result && item.partial == WorkItem::kWholeRow;
    const Lane lane = lanes.lane(slice);
    // The walk comes first, so that its loads overlap those of the operation's constructor.
    Walk<batch_of<Op>()> walk(rows, share.entries(item, lanes));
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
    if (slice == lanes.slices - 1) return sums.close(args, item.row, lane, owner);
  }
}

/// A block merges the partial states of one split row, and finishes it.
template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads)
    merge_rows_kernel(const __grid_constant__ typename Op::Args args, const WorkItem* split_rows,
                      const Lanes lanes, const typename Op::State* partials) {
  const WorkItem item = split_rows[blockIdx.x];
  if (item.partial == WorkItem::kIdle) return;
  const bool owner = lanes.group() == 0;
  HeadSums<Op> sums;
  for (int slice = 0; slice < lanes.slices; ++slice) {
    typename Op::State state{};
    for (Index partial = item.begin + lanes.group(); partial < item.end;
         partial += lanes.groups()) {
      state.merge(partials[partial * lanes.row_lanes() + lanes.row_lane(slice)]);
    }
    merge_block(state, lanes.group_lanes());
    const Lane lane = lanes.lane(slice);
    if (owner && lane.active) {
      Op op(args, item.row, lane);
      sums.finish(op, state);
    }
  }
  sums.close(args, item.row, lanes.lane(0), owner);
}

template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads)
    map_rows_kernel(const __grid_constant__ typename Op::Args args, Index rows, const Lanes lanes) {
  const std::int64_t position = element_index() >> lanes.group_shift;
  const bool owner = position < rows;
  const auto row = static_cast<Index>(position);
  HeadSums<Op> sums;
  for (int slice = 0; slice < lanes.slices; ++slice) {
    const Lane lane = lanes.lane(slice);
    if (owner && lane.active) {
      Op op(args, row, lane);
      sums.finish(op);
    }
  }
  sums.close(args, row, lanes.lane(0), owner);
}

/// One launch, and a second only if the plan has split a row. The partials go in the workspace.
template <EdgeOperation Op>
void reduce_rows(const Context& context, const Rows& rows, Index heads, Index width,
                 const typename Op::Args& args) {
  using State = typename Op::State;
  static_assert(sizeof(State) <= max_state_bytes(Op::kPack));
  static_assert(HooksAreWhole<Op>);
  const Lanes lanes(heads, width, Op::kPack);
  const WorkList& work = rows.work;
  auto* partials = reinterpret_cast<State*>(context.workspace);
  launch(reduce_rows_kernel<Op>, Share::blocks(work, lanes, work.block_threads), lanes.tiles,
         work.block_threads, context, args, rows, lanes, partials);
  if constexpr (Reduces<Op>) {
    launch(merge_rows_kernel<Op>, work.split_rows, lanes.tiles, work.block_threads, context, args,
           work.items + work.chunks + work.packed, lanes, static_cast<const State*>(partials));
  }
}

template <RowOperation Op>
void map_rows(const Context& context, Index rows, Index heads, Index width,
              const typename Op::Args& args) {
  static_assert(HooksAreWhole<Op>);
  const Lanes lanes(heads, width, Op::kPack);
  launch(map_rows_kernel<Op>, ceil_div(rows, kMaxBlockThreads / lanes.group_lanes()), lanes.tiles,
         kMaxBlockThreads, context, args, rows, lanes);
}

}  // namespace cugat::cuda
