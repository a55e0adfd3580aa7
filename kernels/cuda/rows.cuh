// The two kernels that most operations are an instance of: reduce_rows, which folds each row's
// edges into a state, and map_rows, which visits each row once.
//
// An operation is a class whose objects are one lane's view of kPack elements of one row:
//
//   Op(const Args&, Index row, const Lane&)
//   Entry load(Index neighbour, Index edge)         only loads, so that several can be in flight
//   void add(State&, const Entry&, bool valid)      must leave the state as it is unless valid
//   finish(const State&)                            writes the lane's results; active lanes only
//
// It may also have
//
//   void drop(Entry&)                               draws the entry's dropout, if mask() is active
//   void preview(State&, const Entry (&)[N])        sees a whole batch before it is added
//
// If the class has a constant kSums, finish returns a Pack<kSums>. That is summed over the head,
// and the head's leader gets it in
//
//   static void close(const Args&, Index row, const Lane&, const Pack&)
//
// An operation that only writes to edges has `State = NoState` and no finish. One for map_rows has
// no load, add or State, and its finish takes no argument.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/lanes.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/merge.cuh"
#include "kernels/cuda/walk.cuh"

namespace cugat::cuda {

struct NoState {};

/// Bounds the State of any operation whose lanes hold `pack` elements.
constexpr std::size_t max_state_bytes(int pack) { return (2 * pack + 3) * sizeof(float); }

template <class Op>
CUGAT_PORTABLE constexpr int sums_of() {
  if constexpr (requires { Op::kSums; }) {
    return Op::kSums;
  } else {
    return 0;
  }
}

/// Collects what finish returns over a row's slices, and closes the row.
template <class Op>
class HeadSums {
 public:
  template <class... State>
  __device__ __forceinline__ void finish(Op& op, const State&... state) {
    if constexpr (kSums > 0) {
      sums_.add(op.finish(state...));
    } else {
      op.finish(state...);
    }
  }

  /// Every lane of the warp must call.
  __device__ __forceinline__ void close(const typename Op::Args& args, Index row, const Lane& lane,
                                        bool owner) {
    if constexpr (kSums > 0) {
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
/// spills to fit more.
template <class Op>
inline constexpr int kResidentBlocks = sizeof(typename Op::Entry) <= 32 && Op::kPack <= 4 ? 3 : 2;

/// The first blocks take one chunk of a long row each, their lane groups striding through it. The
/// rest take a short row for each lane group. partials: [work.partials, lanes.row_lanes()]
template <class Op>
__global__ void __launch_bounds__(kMaxBlockThreads, kResidentBlocks<Op>)
    reduce_rows_kernel(const __grid_constant__ typename Op::Args args, const Rows rows,
                       const Lanes lanes, typename Op::State* partials) {
  const WorkList& work = rows.work;
  const bool whole_block = blockIdx.x < static_cast<unsigned>(work.chunks);
  const std::int64_t packed_row =
      (std::int64_t{blockIdx.x} - work.chunks) * lanes.groups() + lanes.group();
  const bool has_work = whole_block || packed_row < work.packed;
  const WorkItem* const place =
      work.items + (whole_block ? blockIdx.x : work.chunks + (has_work ? packed_row : 0));
  const bool holds_result = whole_block ? lanes.group() == 0 : has_work;

  HeadSums<Op> sums;
  for (int slice = 0;; ++slice) {
    // Read for each slice, or the compiler would keep every address made from it in registers.
    const WorkItem item = *place;
    const bool owner = holds_result && item.partial == WorkItem::kWholeRow;
    const Lane lane = lanes.lane(slice);
    // The walk comes first, so that its loads overlap those of the operation's constructor.
    Walk walk(rows, static_cast<unsigned>(item.begin) + (whole_block ? lanes.group() : 0),
              has_work ? item.end : 0, whole_block ? lanes.groups() : 1);
    Op op(args, item.row, lane);
    auto state = walk.fold(op);
    if constexpr (!std::is_same_v<typename Op::State, NoState>) {
      if (whole_block) merge_block(state, lanes.group_lanes());
      if (owner) {
        if (lane.active) sums.finish(op, state);
      } else if (holds_result) {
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
template <class Op>
void reduce_rows(const Context& context, const Rows& rows, Index heads, Index width,
                 const typename Op::Args& args) {
  using State = typename Op::State;
  static_assert(sizeof(State) <= max_state_bytes(Op::kPack));
  const Lanes lanes(heads, width, Op::kPack);
  const WorkList& work = rows.work;
  auto* partials = reinterpret_cast<State*>(context.workspace);
  const Index packed_blocks = ceil_div(work.packed, work.block_threads / lanes.group_lanes());
  launch(reduce_rows_kernel<Op>, std::int64_t{work.chunks} + packed_blocks, lanes.tiles,
         work.block_threads, context, args, rows, lanes, partials);
  if constexpr (!std::is_same_v<State, NoState>) {
    launch(merge_rows_kernel<Op>, work.split_rows, lanes.tiles, work.block_threads, context, args,
           work.items + work.chunks + work.packed, lanes, static_cast<const State*>(partials));
  }
}

template <class Op>
void map_rows(const Context& context, Index rows, Index heads, Index width,
              const typename Op::Args& args) {
  const Lanes lanes(heads, width, Op::kPack);
  launch(map_rows_kernel<Op>, ceil_div(rows, kMaxBlockThreads / lanes.group_lanes()), lanes.tiles,
         kMaxBlockThreads, context, args, rows, lanes);
}

}  // namespace cugat::cuda
