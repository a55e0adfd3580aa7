// Planning a batch's graph within a step: a counting sort, and tasks of about equal edges.
#include "kernels/cpu/graph/cuts.h"
#include "kernels/cpu/runtime/kernels.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu::CUGAT_ISA {

template <>
std::size_t workspace_bytes(const GroupEntries& /*op*/) {
  return 0;
}

template <>
void run(const Context& /*context*/, const GroupEntries& grouped) {
  const GroupEntries op = grouped;
  const Index rows = op.rows.live(), entries = op.entries.live();
  // Count up to each row's end, then fill the row backwards, which leaves its start.
  __builtin_memset(op.offsets, 0, (rows + std::size_t{1}) * sizeof(Index));
  for (Index entry = 0; entry < entries; ++entry) ++op.offsets[op.keys[entry]];
  for (Index row = 0; row < rows; ++row) op.offsets[row + 1] += op.offsets[row];
  for (Index entry = entries; entry-- > 0;) {
    const Index place = --op.offsets[op.keys[entry]];
    op.neighbours[place] = op.values[entry];
    op.edge_ids[place] = entry;
  }
}

template <>
void run(const Context& /*context*/, const PlanRows& planned) {
  const PlanRows op = planned;
  const Index rows = op.rows.live();
  const auto cost_before = [&](Index row) { return op.offsets[row] + kRowCost * row; };
  const std::int64_t total = cost_before(rows);
  Index task = 0, pieces = 0;
  for (Index row = 0; row < rows; ++row) {
    WorkItem& item = op.items[op.list.chunks + row];
    item = {row, op.offsets[row], op.offsets[row + 1], WorkItem::kWholeRow};
    if (op.list.chunks > 0) pieces = split_if_long(item, op.items, pieces);
    while (cost_before(row) * op.list.tasks >= total * task) op.task_rows[task++] = row;
  }
  while (task <= op.list.tasks) op.task_rows[task++] = rows;
  if (pieces < op.list.chunks) op.items[pieces].partial = WorkItem::kIdle;
}

}  // namespace cugat::cpu::CUGAT_ISA
