// One run at a time, as the host sees it: starting it, enqueueing its steps and reading its state.
//
//   const Job job(dataset, options);
//   Session session(job);
//   session.start(seed);
//   session.enqueue_epochs(100);
//   const RunState state = session.state();
#pragma once

#include <functional>
#include <vector>

#include "host/train/job.h"

namespace cugat {

/// All that a run's future depends on.
struct Snapshot {
  RunState state;
  Tensors parameters, best, means, squares;
  std::vector<EpochRecord> history;
  Tensors averages;  ///< Empty unless the recipe averages the parameters.
};

class Session {
 public:
  /// The job must outlive it. On the CPU, `threads` replaces the job's number unless it is 0.
  /// Throws Error, before it allocates, if the memory is not there.
  explicit Session(const Job& job, int threads = 0);
  /// For a RunGroup, which records the epoch and enqueues it. The job must have fixed batches.
  Session(const Job& job, std::shared_ptr<Streams> streams);

  void start(std::uint64_t seed);
  void restore(const Snapshot& snapshot);

  /// On a GPU this returns at once. Epochs after the run has stopped change nothing.
  void enqueue_epochs(int count) { enqueue_steps(std::int64_t{count} * steps()); }
  /// See Executor::steps.
  Index steps() const { return executor_.steps(); }
  void enqueue_steps(std::int64_t count) { executor_.enqueue(count); }

  // These wait for the epochs.
  RunState state();
  std::vector<EpochRecord> history(int first, int count);
  Tensors best() { return tensors_at(arrays_.best); }
  Tensors parameters() { return tensors_at(arrays_.parameters); }
  /// Of the last step, without the L2 term. On a GPU, only TrainOptions::eager is sure to keep
  /// them.
  Tensors gradients();
  Snapshot snapshot();

  const Schedule& schedule() const { return executor_.schedule(); }
  const Executor& executor() const { return executor_; }
  /// For timing: on a GPU it is a cuda::CudaEngine, whose stream the epochs run on.
  Engine& backend() { return streams_->main(); }

 private:
  void set_state(const RunState& state);
  void upload(float* device, const std::vector<float>& values);
  Tensors tensors_at(const float* device);

  const Job& job_;
  std::shared_ptr<Streams> streams_;
  Buffer<std::byte> block_;
  Executor executor_;
  const RunArrays& arrays_ = executor_.arrays();
};

}  // namespace cugat
