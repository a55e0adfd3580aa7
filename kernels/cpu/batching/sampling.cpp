// The sampler. Threads draw and list the edges; one numbers the nodes, which is a few instructions
// an edge once the table's lines are fetched ahead.
#include "kernels/cpu/runtime/for_each.h"

namespace cugat::cpu::CUGAT_ISA {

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
std::size_t workspace_bytes(const Scan& /*op*/) {
  return 0;
}

template <>
void run(const Context& /*context*/, const Scan& op) {
  const Index count = op.extent.live();
  for (Index at = 0, sum = 0; at < count; ++at) op.values[at] = sum += op.values[at];
}

template <>
std::size_t workspace_bytes(const NumberNodes& /*op*/) {
  return 0;
}

template <>
void run(const Context& /*context*/, const NumberNodes& op) {
  constexpr Index kAhead = 16;
  const NodeTable table = op.table;
  if (op.rows_before == nullptr)
    __builtin_memset(table.slots, 0xFF, table.size() * sizeof(NodeTable::Slot));
  Index rows = op.rows_before != nullptr ? *op.rows_before : 0;
  Index* ids = op.ids + op.extent.first();
  const Index count = op.extent.live();
  for (Index at = 0; at < count; ++at) {
    if (count - at > kAhead) __builtin_prefetch(table.slots + table.home(ids[at + kAhead]));
    const auto node = static_cast<std::uint32_t>(ids[at]);
    std::uint32_t slot = table.home(node);
    while (table.slots[slot].node != node && table.slots[slot].node != NodeTable::kEmpty)
      slot = table.after(slot);
    if (table.slots[slot].node != node) {
      table.slots[slot] = {node, static_cast<std::uint32_t>(rows)};
      op.nodes[rows++] = ids[at];
    }
    ids[at] = static_cast<Index>(table.slots[slot].row);
  }
  *op.rows_after = rows;
}

}  // namespace cugat::cpu::CUGAT_ISA
