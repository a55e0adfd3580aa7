#include "kernels/cuda/runtime/queue.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "kernels/cuda/runtime/context.h"
#include "kernels/cuda/runtime/nvtx.h"

namespace cugat::cuda {

void Context::submit(const KernelForms& forms, const void* kernel, int threads) const {
  if (queue == nullptr) return forms.alone(order(), kernel, threads);
  const auto* const bytes = static_cast<const std::byte*>(kernel);
  queue->push({.forms = &forms, .kernel = {bytes, bytes + forms.bytes}, .threads = threads});
}

// The model with most left to do leads, and every other whose next launch is of the same kernel
// joins it. So a model that only lacks some of another's layers adds no launch.
void issue(LaunchOrder order, std::span<Queue> queues) {
  const auto waiting = [](const Queue& queue) { return queue.launches.size(); };
  std::string range_name;
  std::optional<NvtxRange> range;
  while (std::ranges::any_of(queues, waiting)) {
    const Launch& lead = std::ranges::max_element(queues, {}, waiting)->launches.front();
    std::vector<Queue*> served;
    std::vector<const Launch*> launches;
    for (Queue& queue : queues) {
      if (queue.launches.empty()) continue;
      const Launch& next = queue.launches.front();
      if (&next != &lead && !next.can_join(lead)) continue;
      served.push_back(&queue);
      launches.push_back(&next);
    }
    if (lead.range != range_name) range.emplace(range_name.assign(lead.range).c_str());
    if (lead.forms == nullptr) {
      lead.call();
    } else if (launches.size() == 1) {
      lead.forms->alone(order, lead.kernel.data(), lead.threads);
    } else {
      lead.forms->together(order, launches);
    }
    for (Queue* queue : served) queue->launches.pop_front();
  }
}

}  // namespace cugat::cuda
