#include "kernels/base/runtime/engine.h"

#include <algorithm>

namespace cugat {

std::size_t Engine::workspace_bytes(const Sequence& sequence) const {
  std::size_t most = 0;
  for (const Step& step : sequence) most = std::max(most, workspace_bytes(step.op));
  return most;
}

void Engine::enqueue(std::span<const Sequence* const> sequences) {
  for (const Sequence* sequence : sequences) {
    for (const Step& step : *sequence) enqueue(step.op, step.workspace);
  }
}

std::function<void()> Engine::record(std::function<void()> work, bool eager) {
  if (!on_cpu()) work();
  synchronize();
  return eager ? work : capture(std::move(work));
}

}  // namespace cugat
