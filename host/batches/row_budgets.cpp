#include "host/batches/row_budgets.h"

#include <algorithm>

namespace cugat {

RowBudgets find_row_budgets(Engine& engine, const BatchSource& source, Purpose purpose,
                            std::byte* memory, std::byte* workspace) {
  const Buffer<RunState> state = engine.allocate<RunState>(1);
  BatchBuilder builder(engine, memory);
  const BatchView batch = source.batch(builder, {.purpose = purpose, .state = state.data()});

  std::map<const Index*, std::vector<Index>> counts{{batch.input_rows.end, {}}};
  for (const LiveGraph& layer : batch.layers) counts[layer.live_targets];
  counts.erase(nullptr);

  constexpr Index kTrials = 15;
  for (Index trial = 0; trial < kTrials && !counts.empty(); ++trial) {
    RunState at{.epoch = trial};
    at.move_to(static_cast<Index>(std::int64_t{trial} * source.steps(purpose) / kTrials));
    engine.copy_to_device(state.data(), &at, sizeof at);
    for (std::size_t index = 0; const Operation& op : builder.operations()) {
      if (!builder.transposes(index++)) engine.enqueue(op, workspace);
    }
    for (auto& [live, seen] : counts) seen.push_back(engine.download(live, 1).front());
  }

  // A layer never has more rows than the one before, and both terms keep that order.
  RowBudgets budgets;
  for (auto& [live, seen] : counts) {
    std::ranges::sort(seen);
    const Index median = seen[kTrials / 2];
    budgets[live] = median + std::min(seen.back() - median, median / 10);
  }
  return budgets;
}

}  // namespace cugat
