#include "host/train/cohort.h"

namespace cugat {
namespace {

/// A larger graph should fill the GPU by itself.
constexpr Index kMaxSharingNodes = 1 << 16;

}  // namespace

// cuBLAS, the staged kernels, 16-bit rows and the making of batches serve one model at a time. Runs
// that need them do better on a stream each.
bool Cohort::suits(const Job& job) {
  const Execution& execution = job.options.execution;
  return !job.engine->on_cpu() && !job.supply && execution.kernels == Kernels::fused &&
         execution.projection != Projection::cublas && !execution.tf32 &&
         execution.precision == Precision::fp32 && job.problem.dataset.nodes() <= kMaxSharingNodes;
}

Cohort::Cohort(Jobs jobs, int threads) : jobs_(std::move(jobs)) {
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

std::function<void()> Cohort::epoch_of_members() {
  std::vector<const EpochPlan*> plans;
  plans.reserve(members_.size());
  for (const std::size_t member : members_) plans.push_back(&sessions_[member]->plan());
  return streams_->epoch_of(plans);
}

void Cohort::enqueue_steps(const std::vector<std::size_t>& members, std::int64_t count) {
  if (!streams_) return sessions_.front()->enqueue_steps(count);
  Engine& engine = streams_->main();
  if (members != members_) {
    members_ = members;
    epoch_ = jobs_.front()->options.eager ? epoch_of_members() : engine.capture(epoch_of_members());
  }
  for (; count > 0; --count) engine.annotate("epoch", epoch_);
}

}  // namespace cugat
