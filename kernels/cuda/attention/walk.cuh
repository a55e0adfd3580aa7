// The loop over a row's edges, for an operation as row_operation.cuh describes it.
#pragma once

#include "kernels/base/graph/plan.h"
#include "kernels/cuda/attention/row_operation.cuh"
#include "kernels/cuda/runtime/instructions.cuh"

namespace cugat::cuda {

/// first, first + stride... below `end`.
struct Entries {
  unsigned first;
  unsigned end;
  unsigned stride;
};

/// `value` if this lane is in `lanes`, and else that of one which is, if any. Every
/// lane of the warp must call.
__device__ __forceinline__ unsigned own_or_borrowed(unsigned value, unsigned lanes) {
  const unsigned borrowed = __shfl_sync(kWholeWarp, value, __ffs(static_cast<int>(lanes)) - 1);
  return (lanes >> threadIdx.x % kWarpThreads & 1U) != 0 ? value : borrowed;
}

/// Walks a row's entries in batches whose gathers are in flight together. The next batch's
/// neighbours are loaded beside them, so a batch waits for memory once.
template <class Op>
class Walk {
  static constexpr int kBatch = batch_of<Op>();
  using State = typename Op::State;
  using Batch = typename Op::Entry[kBatch];

 public:
  __device__ __forceinline__ Walk(const Rows& rows, const Entries& entries)
      : rows_(rows),
        first_(entries.first),
        end_(entries.end),
        stride_(entries.stride),
        walks_(first_ < end_) {
    if constexpr (Shuffles<Op>) {
      // A lane with no entries goes along, past the end of another's.
      const unsigned busy = __ballot_sync(kWholeWarp, walks_);
      end_ = own_or_borrowed(end_, busy);
      if (!walks_) first_ = end_;
      walks_ = busy != 0;
    }
    if (walks_) load_neighbours(first_);
  }

  __device__ __forceinline__ State fold(const Op& op) {
    State state{};
    if (!walks_) return state;
    if constexpr (GathersAsync<Op>) {
      fold_async(op, state);
    } else {
      fold_loaded(op, state);
    }
    // Zero times another row's infinity would be NaN.
    return Shuffles<Op> && first_ >= end_ ? State{} : state;
  }

 private:
  /// A batch is loaded in the turn before the one that adds it. Within one turn, ptxas would use
  /// the first loads before it had issued the last.
  __device__ __forceinline__ void fold_loaded(const Op& op, State& state) {
    Batch batch;
    load_batch(op, first_, batch);
#pragma unroll 1
    for (unsigned start = first_;;) {
      add_batch(op, state, start, batch);
      start += kBatch * stride_;
      if (Shuffles<Op> ? __ballot_sync(kWholeWarp, start < end_) == 0 : start >= end_) return;
      load_batch(op, start, batch);
    }
  }

  /// The rows wait in shared memory and not in registers, so the next batch can be in flight while
  /// this one is added. A thread reads only what it has itself copied, and so needs no barrier.
  __device__ __forceinline__ void fold_async(const Op& op, State& state) {
    static_assert(!Shuffles<Op>);
    constexpr unsigned kSide = kBatch * kMaxBlockThreads;
    CUGAT_SHARED(uint4, copies, std::size_t{2} * kSide);  // [2, kBatch, threads]
    const auto place = [&](unsigned side, int i) {
      return copies + (side + i * kMaxBlockThreads + threadIdx.x);
    };
    Batch batch, next;
    const auto request = [&](unsigned start, unsigned side) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i)
        copy_async(place(side, i), op.rows().address(neighbours_[i]));
      load_batch(op, start, next);  // Its loads of the rows are never used, and so never made.
    };

    request(first_, 0);
    commit_copies();
#pragma unroll 1
    for (unsigned start = first_, side = 0; start < end_;
         start += kBatch * stride_, side ^= kSide) {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) batch[i] = next[i];
      if (start + kBatch * stride_ < end_) request(start + kBatch * stride_, side ^ kSide);
      commit_copies();
      wait_for_copies<1>();
#pragma unroll
      for (int i = 0; i < kBatch; ++i) batch[i].row = *place(side, i);
      add_batch(op, state, start, batch);
    }
  }

  __device__ __forceinline__ void add_batch(const Op& op, State& state, unsigned start,
                                            Batch& batch) const {
    if constexpr (DropsEntries<Op>) {
      if (op.mask().active()) {
#pragma unroll
        for (int i = 0; i < kBatch; ++i) op.drop(batch[i], edge(start, i));
      }
    }
    if constexpr (PreviewsBatch<Op>) op.preview(state, batch);
#pragma unroll
    for (int i = 0; i < kBatch; ++i) op.add(state, batch[i], start + i * stride_ < end_);
  }

  __device__ __forceinline__ void load_batch(const Op& op, unsigned start, Batch& batch) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      batch[i] = op.load(neighbours_[i], edge(start, i));
    }
    load_neighbours(start + kBatch * stride_);
    asm volatile("" ::: "memory");  // Or the compiler sinks each load to its first use.
  }

  /// Past the end it repeats the last entry, so that no load waits behind a branch.
  __device__ __forceinline__ unsigned entry(unsigned start, int i) const {
    return smaller(start + i * stride_, end_ - 1);
  }
  __device__ __forceinline__ Index edge(unsigned start, int i) const {
    return rows_.edge(static_cast<Index>(entry(start, i)));
  }

  __device__ __forceinline__ void load_neighbours(unsigned start) {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) neighbours_[i] = rows_.neighbours[entry(start, i)];
  }

  const Rows& rows_;
  unsigned first_;
  unsigned end_;
  unsigned stride_;
  bool walks_;
  Index neighbours_[kBatch]{};
};

}  // namespace cugat::cuda
