// Sessions whose epochs are enqueued together, so that each launch serves them all. One small model
// leaves most of a GPU idle. Each gets the bits that it would alone.
#pragma once

#include "host/train/session.h"

namespace cugat {

class RunGroup {
 public:
  using Jobs = std::vector<std::shared_ptr<const Job>>;

  /// A session for each of up to kMaxModels jobs, which have the same Execution. `threads` is as
  /// for Session.
  RunGroup(Jobs jobs, int threads);

  const Jobs& jobs() const { return jobs_; }
  Session& session(std::size_t member) { return *sessions_[member]; }

  /// As Session::enqueue_steps, for these members only. `count` is at least 1.
  void enqueue_steps(const std::vector<std::size_t>& members, std::int64_t count);

 private:
  std::function<void()> epoch_of_members();

  Jobs jobs_;
  std::shared_ptr<Streams> streams_;  ///< Null if there is only one session.
  std::vector<std::unique_ptr<Session>> sessions_;
  std::vector<std::size_t> members_;  ///< Those that `epoch_` serves.
  std::function<void()> epoch_;
};

}  // namespace cugat
