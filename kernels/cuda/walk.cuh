// The loop over a row's edges, for an operation as row_operation.cuh describes it.
#pragma once

#include "kernels/base/plan.h"
#include "kernels/cuda/row_operation.cuh"

namespace cugat::cuda {

/// first, first + stride... below `end`.
struct Entries {
  unsigned first;
  unsigned end;
  unsigned stride;
};

/// Walks a row's entries in batches whose gathers are in flight together. The next batch's
/// neighbours are loaded beside them, so a batch waits for memory once.
template <int kBatch>
class Walk {
 public:
  __device__ __forceinline__ Walk(const Rows& rows, const Entries& entries)
      : rows_(rows), first_(entries.first), end_(entries.end), stride_(entries.stride) {
    if (first_ < end_) load_neighbours(first_);
  }

  /// A batch is loaded in the turn before the one that adds it. Within one turn, ptxas would use
  /// the first loads before it had issued the last.
  template <class Op>
  __device__ __forceinline__ typename Op::State fold(const Op& op) {
    typename Op::State state{};
    if (first_ >= end_) return state;
    typename Op::Entry batch[kBatch];
    load_batch(op, first_, batch);
#pragma unroll 1
    for (unsigned start = first_;;) {
      if constexpr (DropsEntries<Op>) {
        if (op.mask().active()) {
#pragma unroll
          for (int i = 0; i < kBatch; ++i) op.drop(batch[i], edge(start, i));
        }
      }
      if constexpr (PreviewsBatch<Op>) op.preview(state, batch);
#pragma unroll
      for (int i = 0; i < kBatch; ++i) op.add(state, batch[i], start + i * stride_ < end_);
      start += kBatch * stride_;
      if (start >= end_) return state;
      load_batch(op, start, batch);
    }
  }

 private:
  template <class Op>
  __device__ __forceinline__ void load_batch(const Op& op, unsigned start,
                                             typename Op::Entry (&batch)[kBatch]) {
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
  Index neighbours_[kBatch]{};
};

}  // namespace cugat::cuda
