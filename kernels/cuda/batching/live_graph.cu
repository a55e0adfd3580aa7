// Planning a graph inside a recorded step: its transpose by one radix sort, and its work list in
// one launch.
//
// The list has a place for every piece that any graph of this capacity could need, and most stay
// idle. A row finds its places from its offset, with no scan: a row longer than some unit holds a
// multiple of that unit which no other row holds.
#include <algorithm>
#include <bit>

#include "kernels/base/runtime/arena.h"
#include "kernels/cuda/graph/sort.h"
#include "kernels/cuda/runtime/engine.h"
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {
namespace {

struct Grouping {
  GroupEntries op;
  Index* keys;
  Index* sorted_keys;
  Index* numbers;
  std::byte* for_sort;
  std::size_t bytes;

  Grouping(const GroupEntries& grouped, void* workspace) : op(grouped) {
    const Index entries = op.entries.capacity;
    Arena arena(workspace);
    keys = arena.take<Index>(entries);
    sorted_keys = arena.take<Index>(entries);
    numbers = arena.take<Index>(entries);
    for_sort = arena.take_bytes(sort_pairs_bytes(entries, bits()));
    bytes = arena.bytes();
  }

  int bits() const {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(op.rows.capacity) | 1U));
  }
};

/// Entries that are not live get a key past every row, and so sort last.
struct WriteKeys : Grouping {
  CUGAT_PORTABLE Extent extent() const { return op.entries; }
  __device__ __forceinline__ void visit(Index entry) const { write(entry, op.keys[entry]); }
  __device__ __forceinline__ void pad(Index entry) const { write(entry, op.rows.capacity); }
  __device__ __forceinline__ void write(Index entry, Index key) const {
    keys[entry] = key;
    numbers[entry] = entry;
  }
};

struct ReadGroups : Grouping {
  CUGAT_PORTABLE Extent extent() const { return {larger(op.entries.capacity, op.rows.capacity)}; }
  __device__ __forceinline__ void once() const { op.offsets[op.rows.capacity] = op.entries.live(); }
  __device__ __forceinline__ void visit(Index at) const {
    const Index entries = op.entries.live();
    if (at < op.rows.capacity) op.offsets[at] = first_at_least(sorted_keys, 0, entries, at);
    if (at < entries) op.neighbours[at] = op.values[op.edge_ids[at]];
  }
};

/// A row is cut into pieces of at least half a chunk, so that is the unit of the partial results.
CUGAT_PORTABLE Index partial_unit(const PlanRows& op) { return op.chunk_edges / 2; }

struct WriteItems {
  PlanRows op;

  CUGAT_PORTABLE Extent extent() const {
    return {op.list.chunks + op.list.packed + op.list.split_rows};
  }
  __device__ __forceinline__ void visit(Index at) const {
    const Index row = at - op.list.chunks;
    op.items[at] = row < 0                ? chunk(at)
                   : row < op.list.packed ? packed(row)
                                          : merge(row - op.list.packed);
  }

 private:
  static __device__ __forceinline__ WorkItem idle() { return {0, 0, 0, WorkItem::kIdle}; }

  __device__ __forceinline__ WorkItem whole(Index row) const {
    return {row, op.offsets[row], op.offsets[row + 1], WorkItem::kWholeRow};
  }
  /// The row that holds entry `place` x `unit`, if it is longer than that unit.
  __device__ __forceinline__ WorkItem owner(Index place, Index unit) const {
    const Index rows = op.rows.live(), entry = place * unit;
    if (entry >= op.offsets[rows]) return idle();
    const WorkItem row = whole(first_at_least(op.offsets, 0, rows, entry + 1) - 1);
    return row.end - row.begin > unit ? row : idle();
  }

  __device__ __forceinline__ WorkItem packed(Index row) const {
    if (row >= op.rows.live()) return {row, 0, 0, WorkItem::kWholeRow};
    const WorkItem item = whole(row);
    return item.end - item.begin > op.packed_edges ? idle() : item;
  }

  __device__ __forceinline__ WorkItem chunk(Index place) const {
    const WorkItem row = owner(place, op.packed_edges);
    const std::int64_t length = row.end - row.begin;
    const Index pieces = ceil_div(row.end - row.begin, op.chunk_edges);
    const Index piece = place - ceil_div(row.begin, op.packed_edges);
    if (piece >= pieces) return idle();
    if (pieces == 1) return row;
    return {row.row, row.begin + static_cast<Index>(length * piece / pieces),
            row.begin + static_cast<Index>(length * (piece + 1) / pieces),
            ceil_div(row.begin, partial_unit(op)) + piece};
  }

  __device__ __forceinline__ WorkItem merge(Index place) const {
    const WorkItem row = owner(place, op.chunk_edges);
    if (row.begin == row.end || place != ceil_div(row.begin, op.chunk_edges)) return idle();
    const Index first = ceil_div(row.begin, partial_unit(op));
    return {row.row, first, first + ceil_div(row.end - row.begin, op.chunk_edges),
            WorkItem::kWholeRow};
  }
};

}  // namespace

PlanRows CudaEngine::reserve_work(Arena& arena, Index rows, Index entries, Index longest) const {
  const LaunchShape& shape = launch_shape(tuning_.shapes, entries);
  PlanRows op{.packed_edges = std::max(shape.packed_edges, 1)};
  op.chunk_edges = std::max(shape.chunk_edges, 2 * op.packed_edges);
  const bool splits = longest > op.chunk_edges;
  op.list = {.chunks = longest > op.packed_edges ? ceil_div(entries, op.packed_edges) : 0,
             .partials = splits ? ceil_div(entries, partial_unit(op)) : 0,
             .packed = rows,
             .split_rows = splits ? ceil_div(entries, op.chunk_edges) : 0,
             .block_threads = shape.block_threads};
  op.list.items = op.items = arena.take<WorkItem>(WriteItems{op}.extent().capacity);
  return op;
}

template <>
void run(const Context& context, const PlanRows& op) {
  for_each(context, WriteItems{op});
}

template <>
std::size_t workspace_bytes(const GroupEntries& op) {
  return Grouping(op, nullptr).bytes;
}

template <>
void run(const Context& context, const GroupEntries& op) {
  const Grouping grouping(op, context.workspace);
  for_each(context, WriteKeys{grouping});
  context.submit([=] {
    sort_pairs(context.stream, grouping.keys, grouping.sorted_keys, grouping.numbers, op.edge_ids,
               op.entries.capacity, grouping.bits(), grouping.for_sort);
  });
  for_each(context, ReadGroups{grouping});
}

}  // namespace cugat::cuda
