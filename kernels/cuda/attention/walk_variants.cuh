// The variants of fused attention's walk that Tuning can choose. Each gives the plain walk's bits.
// They are for graphs that outgrow L2, so a small graph never takes them.
#pragma once

#include "kernels/cuda/attention/rows.cuh"

namespace cugat::cuda {

template <class Op>
struct AsyncGathers : Op {
  using Op::Op;
  static constexpr bool kAsync = true;
  static constexpr bool kServesMany = false;
};

template <class Op>
struct TightRegisters : Op {
  using Op::Op;
  static constexpr int kResidentBlocks = kResidentWalkers<Op> + 1;
  static constexpr bool kServesMany = false;
};

/// Marks the rows of hubs to leave L2 last, or takes that back. The rows that a walk gathers most
/// are the long rows of the opposite direction, with which its work list begins. A warp takes one.
struct MarkHubs {
  static constexpr bool kServesMany = false;
  static constexpr unsigned kLineBytes = 128;

  Grid grid;
  const WorkItem* hubs;
  Index count;
  const char* array;
  unsigned row_bytes;
  bool keep;

  static MarkHubs of(const WorkList& opposite, const void* array, const Shape& shape, bool keep) {
    const auto row_bytes =
        static_cast<unsigned>(element_bytes(shape.precision)) * shape.heads * shape.width;
    const auto count = static_cast<Index>(
        std::min<std::int64_t>(opposite.chunks, kMaxPersistingBytes / row_bytes));
    return {Grid::of(count, kMaxBlockThreads / kWarpThreads),
            opposite.items,
            count,
            static_cast<const char*>(array),
            row_bytes,
            keep};
  }

  __device__ __forceinline__ void operator()(unsigned block) const {
    const std::int64_t hub = element_index(block) / kWarpThreads;
    if (hub >= count || hubs[hub].partial == WorkItem::kIdle) return;
    // The lines that begin within the row, so that none begins before the array.
    const char* const row = array + offset_of(hubs[hub].row, row_bytes, 0);
    const auto first = static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(row) % kLineBytes);
    for (unsigned at = first + threadIdx.x % kWarpThreads * kLineBytes; at < row_bytes;
         at += kWarpThreads * kLineBytes) {
      keep ? evict_last(row + at) : evict_normally(row + at);
    }
  }
};

/// The choices for a walk of this graph.
inline Tuning tuning_for(const Context& context, const GraphView& graph) {
  const Tuning tuning = context.tuning();
  return graph.edges > tuning.shapes.front().max_edges ? tuning : Tuning{};
}

/// The lanes that a model uses. Others would only lengthen the build.
template <class Io>
concept HasVariants = Io::kElements > 1 && !std::same_as<typename Io::Element, __half>;

/// reduce_rows over `rows`, which is one direction of the graph, gathering from `gathered`.
/// `kVariants` says whether the kernel's own variants are compiled.
template <EdgeOperation Op, bool kVariants>
void reduce_rows_as_tuned(const Context& context, const GraphView& graph, const Rows& rows,
                          const void* gathered, const Shape& shape, const typename Op::Args& args) {
  const Tuning tuning = tuning_for(context, graph);
  const auto mark_hubs = [&](bool keep) {
    const Rows& opposite = &rows == &graph.incoming ? graph.outgoing : graph.incoming;
    // A list with live rows is in the rows' order, and so does not begin with the hubs.
    if (tuning.persisting_hubs && rows.work.live == nullptr)
      launch(context, MarkHubs::of(opposite.work, gathered, shape, keep));
  };
  mark_hubs(true);
  with_flag(tuning.async_gathers, [&](auto async) {
    with_flag(tuning.tight_registers, [&](auto tight) {
      using Gathering =
          std::conditional_t<kVariants&& decltype(async)::value, AsyncGathers<Op>, Op>;
      using Bounded = std::conditional_t<kVariants&& decltype(tight)::value,
                                         TightRegisters<Gathering>, Gathering>;
      reduce_rows<Bounded>(context, rows, shape.heads, shape.width, args);
    });
  });
  mark_hubs(false);
}

}  // namespace cugat::cuda
