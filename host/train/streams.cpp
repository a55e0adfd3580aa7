#include "host/train/streams.h"

#include <algorithm>

namespace cugat {

Engine& Streams::open(Stream stream) {
  std::unique_ptr<Engine>& engine = engines_.at(static_cast<std::size_t>(stream));
  if (!engine)
    engine = execution_.device == Device::cpu ? cpu_engine(execution_) : cuda_engine(execution_);
  return *engine;
}

std::function<void()> Streams::work_of(const std::vector<const Plan*>& plans) {
  const Plan* longest = std::ranges::max(plans, {}, &Plan::size);
  std::vector<std::vector<const Sequence*>> sequences(longest->size());
  for (const Plan* plan : plans) {
    for (std::size_t index = 0; const Phase& phase : *plan) {
      open(phase.stream);  // Not within a capture.
      if (!phase.operations.empty()) sequences[index].push_back(&phase.operations);
      ++index;
    }
  }
  return [this, longest, sequences] {
    for (std::size_t index = 0; const Phase& phase : *longest) {
      Engine& engine = open(phase.stream);
      for (const Stream other : phase.after) engine.follow(open(other));
      if (phase.pass != nullptr) phase.pass->enqueue();
      if (const auto& shared = sequences[index++]; !shared.empty())
        engine.annotate(phase.name, [&] { engine.enqueue(shared); });
    }
  };
}

}  // namespace cugat
