#include "host/train/epoch.h"

#include <algorithm>

namespace cugat {

std::unique_ptr<Engine> Streams::open() const {
  return execution_.device == Device::cpu ? cpu_engine(execution_) : cuda_engine(execution_);
}

std::function<void()> Streams::epoch_of(const std::vector<const EpochPlan*>& plans) {
  const auto part = [&](const char* name, const Sequence EpochPlan::* which) {
    std::vector<const Sequence*> sequences;
    sequences.reserve(plans.size());
    for (const EpochPlan* plan : plans) sequences.push_back(&(plan->*which));
    return [=](Engine& engine) { engine.annotate(name, [&] { engine.enqueue(sequences); }); };
  };
  const bool overlaps =
      std::ranges::any_of(plans, [](const EpochPlan* plan) { return !plan->ahead.empty(); });
  if (overlaps && !side_) side_ = open();

  return [this, overlaps, train = part("training", &EpochPlan::training),
          validate = part("validation", &EpochPlan::validation),
          run_ahead = part("training", &EpochPlan::ahead)] {
    train(*main_);
    if (!overlaps) return validate(*main_);
    side_->follow(*main_);
    run_ahead(*main_);
    validate(*side_);
    main_->follow(*side_);
  };
}

}  // namespace cugat
