// Building a plan on the CPU: a counting sort into rows, and tasks of about equal edges.
#include <algorithm>
#include <numeric>

#include "kernels/cpu/graph/cuts.h"
#include "kernels/cpu/runtime/engine.h"
#include "kernels/cpu/runtime/workspace.h"

namespace cugat::cpu {
namespace {

constexpr std::int64_t kMinTaskCost = 512;
constexpr std::int64_t kMaxTasks = 4096;

/// A multiple of the threads, so that a static schedule is even. No sum crosses rows, so this does
/// not change results.
Index task_count(std::int64_t cost, int threads) {
  const std::int64_t wanted = std::clamp<std::int64_t>(cost / kMinTaskCost, 1, kMaxTasks);
  return static_cast<Index>(wanted > threads ? wanted - wanted % threads : wanted);
}

}  // namespace

Adjacency CpuEngine::group(Index rows, Index entries, const Index* entry_rows,
                           const Index* neighbours, const Index* edge_ids) {
  std::vector<Index> next(static_cast<std::size_t>(rows) + 1);
  for (Index entry = 0; entry < entries; ++entry) ++next[entry_rows[entry] + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Adjacency grouped{0, upload(next), allocate<Index>(entries), allocate<Index>(entries)};
  for (Index entry = 0; entry < entries; ++entry) {
    const Index position = next[entry_rows[entry]]++;
    grouped.neighbours.data()[position] = neighbours[entry];
    grouped.edge_ids.data()[position] = edge_ids != nullptr ? edge_ids[entry] : entry;
  }
  return grouped;
}

Buffer<Index> CpuEngine::entry_rows(const Adjacency& adjacency) {
  Buffer<Index> result = allocate<Index>(adjacency.entries());
  const Index* offsets = adjacency.row_offsets.data();
  for (Index row = 0; row < adjacency.rows(); ++row) {
    std::fill(result.data() + offsets[row], result.data() + offsets[row + 1], row);
  }
  return result;
}

Work CpuEngine::divide(const Adjacency& adjacency, Index rows, Index columns) {
  const Index* offsets = adjacency.row_offsets.data();
  const Index* neighbours = adjacency.neighbours.data();
  const auto whole = [&](Index row) -> WorkItem {
    const Index* end = neighbours + offsets[row + 1];
    if (columns < adjacency.columns)
      end = std::lower_bound(neighbours + offsets[row], end, columns);
    return {row, offsets[row], static_cast<Index>(end - neighbours), WorkItem::kWholeRow};
  };
  Index pieces = 0;
  for (Index row = 0; row < rows; ++row) {
    if (offsets[row + 1] - offsets[row] > kPieceEdges) pieces += pieces_in(whole(row));
  }

  Work work{.items = allocate<WorkItem>(static_cast<std::size_t>(pieces) + rows)};
  WorkItem* items = work.items.data() + pieces;
  const auto cost = [&](Index row) { return kRowCost + items[row].end - items[row].begin; };
  std::int64_t total = 0;
  for (Index row = 0, listed = 0; row < rows; ++row) {
    items[row] = whole(row);
    listed = split_if_long(items[row], work.items.data(), listed);
    total += cost(row);
  }

  const std::int64_t tasks = task_count(total, threads_);
  std::vector<Index> task_rows{0};
  std::int64_t done = 0;
  for (Index row = 0; row < rows; ++row) {
    done += cost(row);
    if (done * tasks >= total * std::ssize(task_rows)) task_rows.push_back(row + 1);
  }
  work.task_rows = upload(task_rows);
  work.list = {.items = work.items.data(),
               .chunks = pieces,
               .packed = rows,
               .task_rows = work.task_rows.data(),
               .tasks = static_cast<Index>(task_rows.size() - 1)};
  return work;
}

PlanRows CpuEngine::reserve_work(Arena& arena, Index rows, Index entries, Index longest) const {
  const Index pieces = longest > kPieceEdges ? entries / (kPieceEdges / 2) : 0;  // None is shorter.
  PlanRows op{.items = arena.take<WorkItem>(std::int64_t{pieces} + rows),
              .task_rows = arena.take<Index>(kMaxTasks + 1)};
  // A batch seldom comes near its capacity.
  op.list = {.items = op.items,
             .chunks = pieces,
             .packed = rows,
             .task_rows = op.task_rows,
             .tasks = task_count((entries + kRowCost * rows) / 4, threads_)};
  return op;
}

Index CpuEngine::find_outside(const Index* indices, Index count, Index limit) {
  const auto outside = [&](Index index) { return index < 0 || index >= limit; };
  return static_cast<Index>(std::find_if(indices, indices + count, outside) - indices);
}

}  // namespace cugat::cpu
