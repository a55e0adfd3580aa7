// The sampler. Drawing and listing edges is written once, in kernels/base/batching/sampling.h;
// numbering the nodes that they reach is here.
//
// Threads insert their nodes into a hash table side by side. Each claims its slot with an atomicMin
// of its own position, so the first occurrence wins whichever thread came first, and a scan of the
// winners gives the new rows.
#include "kernels/base/runtime/arena.h"
#include "kernels/cuda/graph/sort.h"
#include "kernels/cuda/runtime/for_each.cuh"

namespace cugat::cuda {
namespace {

/// Added to a position to make a claim, which then loses to any row.
constexpr std::uint32_t kClaim = 1U << 31;

struct Numbering {
  NumberNodes op;
  std::uint32_t* slot_of;  ///< [ids]
  Index* wins;             ///< [ids]: 1 for the first occurrence of a new node; then scanned.
  std::byte* for_scan;
  std::size_t bytes;

  Numbering(const NumberNodes& numbered, void* workspace) : op(numbered) {
    Arena arena(workspace);
    slot_of = arena.take<std::uint32_t>(op.extent.capacity);
    wins = arena.take<Index>(op.extent.capacity);
    for_scan = arena.take_bytes(scan_bytes(op.extent.capacity));
    bytes = arena.bytes();
  }

  CUGAT_PORTABLE Extent extent() const { return op.extent; }
  __device__ __forceinline__ Index& id(Index at) const { return op.ids[op.extent.first() + at]; }
  __device__ __forceinline__ std::uint32_t& row(Index at) const {
    return op.table.slots[slot_of[at]].row;
  }
  __device__ __forceinline__ Index rows_with(Index positions) const {
    return (op.rows_before != nullptr ? *op.rows_before : 0) + sum_of_first(wins, positions);
  }
};

struct ClaimSlots : Numbering {
  __device__ __forceinline__ void visit(Index at) const {
    const auto node = static_cast<std::uint32_t>(id(at));
    std::uint32_t slot = op.table.home(node);
    for (;; slot = op.table.after(slot)) {
      const std::uint32_t held = atomicCAS(&op.table.slots[slot].node, NodeTable::kEmpty, node);
      if (held == NodeTable::kEmpty || held == node) break;
    }
    slot_of[at] = slot;
    atomicMin(&op.table.slots[slot].row, kClaim + at);
  }
};

struct MarkWins : Numbering {
  __device__ __forceinline__ void visit(Index at) const { wins[at] = row(at) == kClaim + at; }
  __device__ __forceinline__ void pad(Index at) const { wins[at] = 0; }
};

struct GiveRows : Numbering {
  __device__ __forceinline__ void once() const { *op.rows_after = rows_with(op.extent.live()); }
  __device__ __forceinline__ void visit(Index at) const {
    const Index next = rows_with(at);
    if (rows_with(at + 1) == next) return;
    row(at) = static_cast<std::uint32_t>(next);
    op.nodes[next] = id(at);
  }
};

struct ReadRows : Numbering {
  __device__ __forceinline__ void visit(Index at) const { id(at) = static_cast<Index>(row(at)); }
};

}  // namespace

template <>
void run(const Context& context, const PickEdges& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ListEdges& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const MarkVisible& op) {
  for_each(context, op);
}

template <>
void run(const Context& context, const ListVisible& op) {
  for_each(context, op);
}

template <>
std::size_t workspace_bytes(const Scan& op) {
  return scan_bytes(op.extent.capacity);
}

template <>
void run(const Context& context, const Scan& op) {
  context.submit([=] { scan(context.stream, op.values, op.extent.capacity, context.workspace); });
}

template <>
std::size_t workspace_bytes(const NumberNodes& op) {
  return Numbering(op, nullptr).bytes;
}

template <>
void run(const Context& context, const NumberNodes& op) {
  if (op.rows_before == nullptr) {
    context.submit([=] {
      check(cudaMemsetAsync(op.table.slots, 0xFF, op.table.size() * sizeof(NodeTable::Slot),
                            context.stream),
            "cudaMemsetAsync");
    });
  }
  const Numbering numbering(op, context.workspace);
  for_each(context, ClaimSlots{numbering});
  for_each(context, MarkWins{numbering});
  context.submit(
      [=] { scan(context.stream, numbering.wins, op.extent.capacity, numbering.for_scan); });
  for_each(context, GiveRows{numbering});
  for_each(context, ReadRows{numbering});
}

}  // namespace cugat::cuda
