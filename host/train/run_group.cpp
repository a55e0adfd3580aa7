#include "host/train/run_group.h"

namespace cugat {

RunGroup::RunGroup(Jobs jobs, int threads) : jobs_(std::move(jobs)) {
  if (jobs_.size() == 1) {
    sessions_.push_back(std::make_unique<Session>(*jobs_.front(), threads));
    return;
  }
  const TrainOptions& options = jobs_.front()->options;
  streams_ = std::make_shared<Streams>(options.execution);
  for (const auto& job : jobs_) {
    members_.push_back(sessions_.size());
    sessions_.push_back(std::make_unique<Session>(*job, streams_));
  }
  epoch_ = streams_->main().record(epoch_of_members(), options.eager);
}

std::function<void()> RunGroup::epoch_of_members() {
  std::vector<const Plan*> plans;
  plans.reserve(members_.size());
  for (const std::size_t member : members_) plans.push_back(&sessions_[member]->executor().epoch());
  return streams_->work_of(plans);
}

void RunGroup::enqueue_steps(const std::vector<std::size_t>& members, std::int64_t count) {
  if (!streams_) return sessions_.front()->enqueue_steps(count);
  Engine& engine = streams_->main();
  if (members != members_) {
    members_ = members;
    epoch_ = epoch_of_members();
    epoch_();  // It may take kernels that have not run yet, and these should not load in a capture.
    --count;
    if (!jobs_.front()->options.eager) epoch_ = engine.capture(epoch_);
  }
  for (; count > 0; --count) engine.annotate("epoch", epoch_);
}

}  // namespace cugat
